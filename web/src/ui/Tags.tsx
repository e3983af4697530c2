import { Flex, Tag } from 'antd';

export function Tags({ texts }: { texts: readonly string[] }) {
  if (!texts.length) return <span className="muted">—</span>;
  return (
    <Flex wrap gap={4}>
      {texts.map((text) => (
        <Tag key={text} style={{ whiteSpace: 'normal', overflowWrap: 'anywhere' }}>
          {text}
        </Tag>
      ))}
    </Flex>
  );
}
