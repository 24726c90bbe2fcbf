# Makes an archive and two repositories in the project's folder. An example is skipped where its program is missing.
cd "$1"
tar -czf files/site.tar.gz templates
if command -v git; then
  git init -q -b main git
  git -C git -c user.name=t -c user.email=t@example.org -c commit.gpgsign=false commit -q --allow-empty -m first
fi
if command -v svnadmin; then svnadmin create svn; fi
