"""The wrapper for hosts that have a POSIX shell."""

from headwater.connectors.programs.model import Invocation, Wrapper
from headwater.errors import BuildError, quoted

# The braces make the shell read all of it before it runs any, which leaves standard input to the watcher.
# The wrapper leads a process group, as sshd and `LocalHost` start it. What has left that group is found by
# its parents; and what has lost those too, by the mark in its environment, where there is a /proc.
_WRAPPER = rb"""{
exec 3<&0 </dev/null 2>&1
_work=$(mktemp -d) || exit
_marked() { grep -ls _HEADWATER_STEP=%(mark)s /proc/[0-9]*/environ | cut -d/ -f3; }
_below() {
  ps -A -o pid= -o ppid= | awk -v top=$$ '{ up[$1] = $2 } END { for (p in up) {
    q = p; for (n = 0; q > 1 && q != top && n < 999; n++) q = up[q]; if (q == top) print p } }'
}
(
  read -r _ <&3
  trap '' TERM HUP PIPE
  _all="$(_below) $(_marked)"
  kill -TERM $_all 0
  for _ in 1 2 3; do sleep 1; [ -d /proc/1 ] && [ -z "$(_marked)" ] && break; done
  rm -rf "$_work"
  _self=$(exec sh -c 'echo $PPID')
  for _pid in $_all $(_marked); do [ "$_pid" = "$_self" ] || kill -KILL "$_pid"; done
  kill -KILL 0
) 2>/dev/null &
_watcher=$!
(
  %(prepare)s
  cd %(folder)s || exit
  export _HEADWATER_STEP=%(mark)s %(environment)s
  exec %(words)s
) 3<&-
_status=$?
kill -KILL $_watcher
rm -rf "$_work"
printf '\n%%s %%s\n' %(mark)s $_status
exit
}
"""
_DEFAULT_SHELL = b'"$(command -v bash || echo sh)"'


def wrap(program: Invocation) -> Wrapper:
    def word(text: str) -> bytes:
        try:
            return _quoted(text.encode(program.encoding))
        except UnicodeEncodeError:
            raise BuildError(f"{quoted(text)} cannot be written in {program.encoding}") from None

    def path(text: str) -> bytes:
        if text == "~" or text.startswith("~/"):
            return b'"$HOME"' + word(text[1:])
        # So that it is never taken for an option.
        return word(text if text.startswith("/") else f"./{text}")

    if program.script is None:
        prepare, file = b":", path(program.file or "")
    else:
        file = b'"$_work/script"'
        prepare = b"printf %s " + _quoted(program.script) + b" >" + file + b" || exit"
    interpreter = [path(w) if w.startswith("~/") else word(w) for w in program.interpreter] or [
        _DEFAULT_SHELL
    ]
    parts = {
        b"mark": program.mark.encode(),
        b"prepare": prepare,
        b"folder": path(program.folder or "~"),
        b"environment": b" ".join(word(f"{name}={value}") for name, value in program.environment.items()),
        b"words": b" ".join([*interpreter, file, *map(word, program.arguments)]),
    }
    return Wrapper("exec sh", _WRAPPER % parts)


def _quoted(text: bytes) -> bytes:
    if b"\0" in text:
        raise BuildError("a script, an argument or a variable cannot hold the NUL character")
    return b"'" + text.replace(b"'", b"'\\''") + b"'"
