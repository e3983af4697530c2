import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';

export default defineConfig({
  // The server may sit under any path prefix, which it writes into the page's <base> tag.
  base: './',
  plugins: [react()],
  resolve: { tsconfigPaths: true },
  build: {
    outDir: '../src/headwater/server/static',
    emptyOutDir: true,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1000,
    // Else every icon that two pages share is a request of its own.
    rolldownOptions: {
      checks: { moduleLevelDirective: false },
      output: { codeSplitting: { groups: [{ name: 'icons', test: /@ant-design\/icons/ }] } },
    },
  },
  server: { proxy: { '/api': { target: 'http://127.0.0.1:8420', changeOrigin: false } } },
});
