/** Hands the browser a file to download. */
export function saveFile(name: string, content: Blob | string) {
  const link = document.createElement('a');
  link.download = name;
  link.href = URL.createObjectURL(new Blob([content]));
  link.click();
  URL.revokeObjectURL(link.href);
}
