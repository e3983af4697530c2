import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';
import { notices } from './notices.ts';

export default defineConfig({
  // The server may sit under any path prefix, which it writes into the page's <base> tag.
  base: './',
  plugins: [react(), notices()],
  resolve: { tsconfigPaths: true },
  build: {
    outDir: '../src/headwater/server/static',
    emptyOutDir: true,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1000,
    // Else every icon that two pages share is a request of its own.
    rolldownOptions: {
      input: ['index.html', 'caller.html'],
      checks: { moduleLevelDirective: false },
      output: {
        codeSplitting: {
          groups: [
            // First, or it would go with the icons, of which the caller's page needs none.
            { name: 'react', test: /node_modules\/(react|react-dom|scheduler)\// },
            { name: 'icons', test: /@ant-design\/icons/ },
          ],
        },
      },
    },
  },
  server: { proxy: { '^/(api|service)/': { target: 'http://127.0.0.1:8420', changeOrigin: false } } },
});
