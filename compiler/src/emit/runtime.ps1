$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'

function Get-Text($Base64) { [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($Base64)) }

# The agent that saves this script may change its line endings.
function Get-Lines($Text) { $Text.Replace("`r`n", "`n") }

function Get-FullPath($Path) { $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path) }

function Invoke-Step($Name, $Action) {
  $run.Step = $Name
  $clock = [Diagnostics.Stopwatch]::StartNew()
  Write-Output "nodecfg: $Name"
  Set-Location -LiteralPath $run.Work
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

# Windows PowerShell ignores a native program's failure, so a test is put after each statement.
function Invoke-Script($Code) {
  $tree = [Management.Automation.Language.Parser]::ParseInput($Code, [ref]$null, [ref]$null)
  $ownChecks = $tree.Find({ $args[0].VariablePath.UserPath -match '^(global:)?(LASTEXITCODE|\?)$' }, $true)
  $statements = $tree.FindAll({
      $args[0].GetType().Name -match '^(Pipeline|AssignmentStatement)Ast$' -and $args[0].Parent.Statements -contains $args[0]
    }, $true)
  if ($ownChecks) { $Code += "`nexit 0" }
  else {
    foreach ($end in $statements | ForEach-Object { $_.Extent.EndOffset } | Sort-Object -Descending) {
      $Code = $Code.Insert($end, '; if ($global:LASTEXITCODE) { exit $global:LASTEXITCODE }')
    }
  }
  $file = Join-Path $run.Folder 'step.ps1'
  [IO.File]::WriteAllText($file, $Code, [Text.Encoding]::UTF8)
  $global:LASTEXITCODE = 0
  & $file
  if ($global:LASTEXITCODE) { $run.Status = $global:LASTEXITCODE; throw "exit $global:LASTEXITCODE" }
}

function Invoke-Role($Role, $Steps, $ExitHooks) {
  $state = Join-Path (Join-Path $env:ProgramData 'nodecfg') $Role
  $folder = Join-Path $state ([Guid]::NewGuid())
  $run = @{ Folder = $folder; Work = Join-Path $folder 'work'; Step = $null; Status = 0 }
  $null = [IO.Directory]::CreateDirectory($run.Work)
  Push-Location
  try { & $Steps; $run.Step = $null }
  catch {
    if (-not $run.Status) { $run.Status = 1 }
    Write-Output "nodecfg: FAILED: $($run.Step) ($_)"
  }
  $status = $run.Status
  Write-File (Join-Path $state 'status.json') ([ordered]@{ role = $Role; status = $status; failed_step = $run.Step } | ConvertTo-Json -Compress)
  $env:NODECFG_STATUS = $status
  foreach ($hook in $ExitHooks) { try { & $hook } catch { Write-Output "nodecfg: an exit hook failed ($_)" } }
  Pop-Location
  Remove-Item -LiteralPath $folder -Recurse -Force -ErrorAction SilentlyContinue
  # Success does not exit, since EKS may have added its bootstrap below.
  if ($status) { exit $status }
}
