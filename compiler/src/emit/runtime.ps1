$ErrorActionPreference = 'Stop'

function Get-Text($Base64) { [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($Base64)) }

# The agent that saves this script may change its line endings.
function Get-Lines($Text) { $Text.Replace("`r`n", "`n") }

function Get-FullPath($Path) { $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path) }

function Invoke-Step($Name, $Action) {
  $run.Step = $Name
  $clock = [Diagnostics.Stopwatch]::StartNew()
  Write-Output "nodecfg: $Name"
  Set-Location -LiteralPath $run.Work
  [Environment]::CurrentDirectory = $run.Work
  & $Action
  Write-Output "nodecfg: ${Name}: done in $([int]$clock.Elapsed.TotalSeconds)s"
}

function Write-File($Path, $Content, [switch]$Keep) {
  $Path = Get-FullPath $Path
  if ($Keep -and [IO.File]::Exists($Path)) { return }
  if ($Content -is [string]) { $Content = [Text.Encoding]::UTF8.GetBytes($Content) }
  $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($Path))
  [IO.File]::WriteAllBytes("$Path.nodecfg", $Content)
  if ([IO.File]::Exists($Path)) { [IO.File]::Replace("$Path.nodecfg", $Path, [NullString]::Value) }
  else { [IO.File]::Move("$Path.nodecfg", $Path) }
}

# Windows PowerShell ignores a native program's failure, so a test is put after each command.
# A statement that reads the outcome answers for itself and for the one before it.
function Add-Checks($Code) {
  $tree = [Management.Automation.Language.Parser]::ParseInput($Code, [ref]$null, [ref]$null)
  $nodes = $tree.FindAll({ $true }, $true)
  $checks = @{}
  $spared = @(foreach ($node in $nodes) {
      $kind = $node.GetType().Name
      if ($kind -match '^(ExpandableString|Data)') { , ($node.Extent.StartOffset, $node.Extent.EndOffset) }
      $reads = $node.VariablePath.UserPath -match '^(global:)?(LASTEXITCODE|\?)$'
      if (-not $reads -and $kind -ne 'CommandAst') { continue }
      while ($node -and $node.Parent.Statements -notcontains $node) { $node = $node.Parent }
      if (-not $node) { continue }
      $end = $node.Extent.EndOffset
      # After --% the rest of the line is arguments.
      $break = if ($node.Extent.Text.Contains('--%')) { "`n" } else { '; ' }
      if ($reads) {
        $checks[$end] = $break + '$global:LASTEXITCODE = 0;'
        $index = $node.Parent.Statements.IndexOf($node)
        if ($index -and $node.GetType().Name -notlike 'Do*') { $node = $node.Parent.Statements[$index - 1] }
        , ($node.Extent.StartOffset, $end)
      }
      elseif (-not $checks[$end]) {
        $checks[$end] = $break + 'if ($global:LASTEXITCODE) { $_nodecfg, $global:LASTEXITCODE = $global:LASTEXITCODE, 0; ' +
        'throw [Runtime.InteropServices.ExternalException]::new("exit $_nodecfg", $_nodecfg) };'
      }
    })
  foreach ($end in $checks.Keys | Sort-Object -Descending) {
    if (-not $spared.Where({ $_[0] -lt $end -and $end -lt $_[1] }).Count) { $Code = $Code.Insert($end, $checks[$end]) }
  }
  $Code
}

function Invoke-Script($Code) {
  $file = Join-Path $run.Folder 'step.ps1'
  [IO.File]::WriteAllText($file, (Add-Checks $Code), [Text.Encoding]::UTF8)
  $global:LASTEXITCODE = 0
  # The module hides our variables, and the loop ends a stray `break`.
  & (New-Module {}) {
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'
    do { & $args[0] } while ($false)
  } $file
  if ($LASTEXITCODE) { throw [Runtime.InteropServices.ExternalException]::new("exit $LASTEXITCODE", $LASTEXITCODE) }
}

function Invoke-Role($Role, $Steps, $ExitHooks) {
  $state = Join-Path (Join-Path $env:ProgramData 'nodecfg') $Role
  $folder = Join-Path $state ([Guid]::NewGuid())
  $run = @{ Folder = $folder; Work = Join-Path $folder 'work' }
  $null = [IO.Directory]::CreateDirectory($run.Work)
  $status, $location, $directory = 0, $PWD.Path, [Environment]::CurrentDirectory
  try { & $Steps; $run.Step = $null }
  catch {
    $status = if ($_.Exception.GetType().Name -eq 'ExternalException') { $_.Exception.ErrorCode } else { 1 }
    Write-Output "nodecfg: FAILED: $($run.Step) ($_)"
  }
  $report = [ordered]@{ role = $Role; status = $status; failed_step = $run.Step } | ConvertTo-Json -Compress
  foreach ($hook in @({ Write-File (Join-Path $state 'status.json') $report }) + $ExitHooks) {
    $env:NODECFG_STATUS = $status
    try { & $hook } catch { Write-Output "nodecfg: FAILED: $($run.Step) ($_)" }
  }
  Set-Location -LiteralPath $location
  [Environment]::CurrentDirectory = $directory
  Remove-Item -LiteralPath $folder -Recurse -Force -ErrorAction SilentlyContinue
  $global:LASTEXITCODE = 0
  # Success does not exit, since EKS may have added its bootstrap below.
  if ($status) { exit $status }
}
