"""The wrapper for Windows hosts, in PowerShell."""

import base64
import re
from collections.abc import Sequence

from headwater.connectors.programs.model import Invocation, Wrapper
from headwater.errors import BuildError, quoted

_MAX_LINE = 7000
"""cmd takes 8,191 characters, the file's path among them."""
_BOOTSTRAP = "$in = New-Object IO.StreamReader([Console]::OpenStandardInput()); Invoke-Expression {line}"
_DECODED = "([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String({})))"
_WRAPPER = """
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$made = $null
try {{
  {prepare}
  $start = New-Object Diagnostics.ProcessStartInfo $env:ComSpec
  $start.UseShellExecute = $false
  $start.RedirectStandardInput = $true
  $start.WorkingDirectory = {folder}
  $start.EnvironmentVariables['_HEADWATER_FILE'] = $file
  {environment}
  $start.Arguments = {arguments}
  $process = [Diagnostics.Process]::Start($start)
  $process.StandardInput.Close()
  $hungUp = $in.ReadLineAsync()
  while (-not $process.WaitForExit(200)) {{
    if ($hungUp.IsCompleted) {{ taskkill /T /F /PID $process.Id | Out-Null; return }}
  }}
  [Console]::Out.Write("`n{mark} $($process.ExitCode)`n")
}} catch {{
  [Console]::Out.Write("$_`n{mark} 1`n")
}} finally {{
  if ($made) {{ Remove-Item -LiteralPath $made }}
}}
"""


def wrap(program: Invocation) -> Wrapper:
    if program.script is not None:
        prepare = (
            f"$file = $made = Join-Path ([IO.Path]::GetTempPath()) '{program.mark}.bat'; "
            f"[IO.File]::WriteAllBytes($file, [Convert]::FromBase64String('{_base64(program.script)}'))"
        )
    elif re.search(r'["\r\n\0]', program.file or ""):
        raise BuildError("a path on Windows has no quote and no line break", path=("file",))
    else:
        prepare = f"$file = {_text(program.file or '')}"
    variables = program.environment.items()
    script = _WRAPPER.format(
        prepare=prepare,
        folder=_text(program.folder) if program.folder else "$HOME",
        environment="\n  ".join(f"$start.EnvironmentVariables['{n}'] = {_text(v)}" for n, v in variables),
        arguments=_text(command_line(program.arguments)),
        mark=program.mark,
    )
    bootstrap = _BOOTSTRAP.format(line=_DECODED.format("$in.ReadLine()")).encode("utf-16-le")
    command = f"powershell -NoProfile -NonInteractive -InputFormat None -EncodedCommand {_base64(bootstrap)}"
    return Wrapper(command, f"{_base64(script.encode())}\n".encode())


def command_line(arguments: Sequence[str]) -> str:
    """What follows cmd.exe. It expands the file's variable once, so the path's own `%` stay."""
    line = " ".join(['"%_HEADWATER_FILE%"', *map(_argument, arguments)])
    if len(line) > _MAX_LINE:
        raise BuildError(
            f"the arguments of a batch file hold at most {_MAX_LINE:,} characters", path=("arguments",)
        )
    return f'/d /e:on /v:off /s /c "{line}"'


def _argument(text: str) -> str:
    # A batch file pastes `%~1` into its lines before it reads them, so no quoting makes these two safe.
    if re.search(r'["\r\n\0]', text):
        raise BuildError(
            f"{quoted(text)} has a quote or a line break, which no argument of a batch file can hold; "
            "pass it in environment",
            path=("arguments",),
        )
    # cmd has no escape for `%`. An empty slice of a variable ends the name that it would start.
    return '"' + text.replace("%", "%%cd:~,%") + '"'


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _text(text: str) -> str:
    """Not a string in quotes, of which PowerShell knows five kinds."""
    return _DECODED.format(f"'{_base64(text.encode())}'")
