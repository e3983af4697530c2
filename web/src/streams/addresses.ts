export const STREAMS_PAGE = '/pipelines/streams';
export const streamPage = ({ name }: { name: string }) => `${STREAMS_PAGE}/${encodeURIComponent(name)}`;
