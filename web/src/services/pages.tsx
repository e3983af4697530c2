import { ResourcePage } from '@/resources/ResourcePage';

export const ApiPage = () => <ResourcePage kind="api" />;
export const AppPage = () => <ResourcePage kind="app" />;
export const PolicyPage = () => <ResourcePage kind="api_policy" />;
