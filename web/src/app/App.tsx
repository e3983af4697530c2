import { QueryClientProvider } from '@tanstack/react-query';
import { useState } from 'react';
import { createBrowserRouter } from 'react-router';
import { RouterProvider } from 'react-router/dom';
import { createCache } from '@/api/cache';
import { SessionGate } from '@/session/SessionGate';
import { ThemeProvider } from '@/theme/ThemeProvider';
import { useNotify } from '@/ui/useNotify';
import { ROUTES } from './routes';

const router = createBrowserRouter(ROUTES, { basename: new URL(document.baseURI).pathname.slice(0, -1) });

export function App() {
  return (
    <ThemeProvider>
      <Pages />
    </ThemeProvider>
  );
}

function Pages() {
  const notify = useNotify();
  const [cache] = useState(() => createCache(notify.failure));
  return (
    <QueryClientProvider client={cache}>
      <SessionGate>
        <RouterProvider router={router} />
      </SessionGate>
    </QueryClientProvider>
  );
}
