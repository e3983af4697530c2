from scripts.reference import FOLDER, pages

made = pages()
FOLDER.mkdir(exist_ok=True)
for old in FOLDER.glob("*.md"):
    old.unlink()
for name, text in made.items():
    (FOLDER / name).write_text(text, encoding="utf-8")
