import { useMutation } from '@tanstack/react-query';
import { Button, Checkbox, Flex, Input } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { useNavigate } from 'react-router';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { type Document, textOf } from '@/forms/document';
import { useLookup } from '@/i18n';
import { refOf, TOP } from '@/resources/addresses';
import { FolderSelect } from '@/resources/folders/FolderSelect';
import { useMayCreate } from '@/session/session';
import { ErrorAlert } from '@/ui/ErrorAlert';
import { useNotify } from '@/ui/useNotify';
import { checkPage } from '../addresses';
import styles from '../quality.module.css';
import { RuleSummary } from '../rules/RuleSummary';
import { checkNameOf } from './sources';

/** Rules that a source meets now. Those that stay ticked become a check, which is deployed and run. */
export function Suggestions({ source, suggestions }: { source: Document; suggestions: Api['Suggestion'][] }) {
  const { t } = useTranslation();
  const lookup = useLookup();
  const navigate = useNavigate();
  const notify = useNotify();
  const mayCreate = useMayCreate()('check');
  const [refused, setRefused] = useState<number[]>([]);
  const [name, setName] = useState(() => checkNameOf(source));
  const [folder, setFolder] = useState(TOP);
  const rules = suggestions.filter((_, index) => !refused.includes(index)).map(({ rule }) => rule);

  const create = useMutation({
    async mutationFn() {
      const connection = textOf(source.connection);
      const check = { name: name.trim(), connection, source, rules, folder, deploy: true };
      const made = await body(api.POST('/checks', { body: check }));
      // It exists by now, whether or not it can be run.
      if (made.may.includes('run'))
        await api.POST('/runs', { body: { ref: refOf(made) } }).catch(notify.failure);
      await navigate(checkPage(made));
    },
    meta: { showsError: true },
  });

  return (
    <aside className={styles.suggestions} aria-label={t('profiles.suggestions')}>
      <header>
        <h2>{t('profiles.suggestions')}</h2>
        {mayCreate && suggestions.length > 0 && (
          <Checkbox
            checked={!refused.length}
            indeterminate={refused.length > 0 && rules.length > 0}
            onChange={({ target }) => setRefused(target.checked ? [] : [...suggestions.keys()])}
          >
            {t('profiles.chosen', { chosen: rules.length, total: suggestions.length })}
          </Checkbox>
        )}
      </header>
      <p className="muted">{t(suggestions.length ? 'profiles.suggestionsHint' : 'profiles.noSuggestions')}</p>
      <ul>
        {suggestions.map(({ rule }, index) => {
          const type = textOf(rule.type);
          const said = (
            <>
              <strong>{lookup(`type.${type}`) ?? type}</strong> <RuleSummary rule={rule} />
            </>
          );
          const toggle = (isChosen: boolean) =>
            setRefused(isChosen ? refused.filter((other) => other !== index) : [...refused, index]);
          return (
            <li key={index}>
              {mayCreate ? (
                <Checkbox
                  checked={!refused.includes(index)}
                  onChange={({ target }) => toggle(target.checked)}
                >
                  {said}
                </Checkbox>
              ) : (
                said
              )}
            </li>
          );
        })}
      </ul>
      {mayCreate && suggestions.length > 0 && (
        <form
          onSubmit={(event) => {
            event.preventDefault();
            if (!create.isPending) create.mutate();
          }}
        >
          <Flex component="label" align="center" gap={8}>
            <span>{t('common.name')}</span>
            <Input maxLength={128} value={name} onChange={({ target }) => setName(target.value)} />
          </Flex>
          <Flex component="label" align="center" gap={8}>
            <span>{t('kind.folder')}</span>
            <FolderSelect className="full-width" value={folder} onChange={setFolder} />
          </Flex>
          <ErrorAlert error={create.error} />
          <Button
            type="primary"
            htmlType="submit"
            disabled={!rules.length || !name.trim()}
            loading={create.isPending}
          >
            {t('profiles.accept')}
          </Button>
        </form>
      )}
    </aside>
  );
}
