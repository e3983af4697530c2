import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { CallerPage } from './CallerPage';
import './caller.css';

const root = document.getElementById('root');
if (!root) throw new Error('caller.html has no root element');

createRoot(root).render(
  <StrictMode>
    <CallerPage />
  </StrictMode>,
);
