import { createContext } from 'react';
import { en } from './en';
import { zhCN } from './zh-CN';
import { zhTW } from './zh-TW';

/** The page has its own few words, and so loads none of the web app's. */
export const WORDS = { en, 'zh-CN': zhCN, 'zh-TW': zhTW };
export const WordsContext = createContext(en);
