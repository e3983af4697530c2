import {
  DingtalkOutlined,
  MailOutlined,
  MessageOutlined,
  SendOutlined,
  SlackOutlined,
  WechatWorkOutlined,
} from '@ant-design/icons';
import styles from '@/connections/connections.module.css';
import { useLookup } from '@/i18n';

const ICONS = new Map([
  ['mail', MailOutlined],
  ['webhook', SendOutlined],
  ['wecom', WechatWorkOutlined],
  ['dingtalk', DingtalkOutlined],
  ['slack', SlackOutlined],
]);

export function ChannelChooser({ types, onChoose }: { types: string[]; onChoose: (type: string) => void }) {
  const lookup = useLookup();
  return (
    <div className={styles.types}>
      {types.map((type) => {
        const Icon = ICONS.get(type) ?? MessageOutlined;
        return (
          <button key={type} type="button" onClick={() => onChoose(type)}>
            <Icon aria-hidden />
            <strong>{lookup(`type.${type}`) ?? type}</strong>
            <span>{lookup(`typeHint.${type}`)}</span>
          </button>
        );
      })}
    </div>
  );
}
