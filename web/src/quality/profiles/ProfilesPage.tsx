import { BarChartOutlined, EditOutlined } from '@ant-design/icons';
import { Button } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { useLocation, useNavigate } from 'react-router';
import { type Document, textOf } from '@/forms/document';
import { Page } from '@/ui/Page';
import { useQueryString } from '@/ui/useQueryString';
import { profilePage } from '../addresses';
import styles from '../quality.module.css';
import { SourceForm } from '../SourceForm';
import { Profile } from './Profile';
import { isPlain, isWhole, sourceIn } from './sources';

/** The `state` of a navigation by the page's own button. */
const ASKED = 'asked';

export function ProfilesPage() {
  const location = useLocation();
  const source = sourceIn(useQueryString().get);
  const isAsked = location.state === ASKED || isPlain(source);
  return <ProfilesView key={location.key} source={source} isAsked={isAsked && isWhole(source)} />;
}

function ProfilesView({ source, isAsked }: { source: Document; isAsked: boolean }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const [edited, setEdited] = useState(isAsked ? undefined : source);

  if (!edited) {
    return (
      <Page
        title={textOf(source.table ?? source.path) || t('schema.label.query')}
        trail={<span className="muted">{`${t('profiles.title')} / ${textOf(source.connection)}`}</span>}
        actions={
          <Button icon={<EditOutlined aria-hidden />} onClick={() => setEdited(source)}>
            {t('profiles.another')}
          </Button>
        }
      >
        <Profile source={source} />
      </Page>
    );
  }
  return (
    <Page title={t('profiles.title')} description={t('profiles.hint')}>
      <div className={styles.source}>
        <SourceForm value={edited} onChange={setEdited} />
        <Button
          type="primary"
          icon={<BarChartOutlined aria-hidden />}
          disabled={!isWhole(edited)}
          onClick={() => void navigate(profilePage(edited), { state: ASKED })}
        >
          {t('profiles.start')}
        </Button>
      </div>
    </Page>
  );
}
