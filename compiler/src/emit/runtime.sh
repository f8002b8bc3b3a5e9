#!/bin/bash
## The code around steps on a node. Each paragraph is one helper, and a script gets only those that
## it calls, without the lines that start with two marks. It is for bash 4.2, coreutils and
## util-linux. Every byte counts against the limits of user data.
##
## A helper that takes a SOURCE runs that command for its content: `cat` with a here-document,
## `printf`, `base64 -d` and so on. So no content is ever on the command line of a process.
##
## `nodecfg try` replaces log, wait_to_retry and restart_node.
# shellcheck disable=SC1090,SC1091,SC2154

begin() {
  umask 022
  export HOME=${HOME:-~} PATH=${PATH:+$PATH:}/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
  case $(locale -a) in *C.[uU]*) export LC_ALL=C.UTF-8 ;; *) export LC_ALL=en_US.UTF-8 ;; esac
  state=$1 run=$1/$2 title='' child='' ending=:
  mkdir -p "$state"
  exec 9>"$run.lock"
  flock 9
  rm -rf "$run"
  mkdir -m 700 "$run" "$run/work"
  cd "$run/work"
  ## The relay holds this second lock until it has shown everything. GCE kills a script that
  ## prints a line of 64 KiB, hence the fold.
  exec 8<"$run"
  flock 8
  exec > >(trap '' TERM PIPE; exec stdbuf -oL fold -bw8000 9>&- > >(relay) 2>&1 8<&-) 2>&1 8<&-
  trap finish EXIT
  trap 'exit 143' TERM
}

## Shows output until the run ends, so that no background child holds the console.
relay() {
  while LC_ALL=C IFS= read -r line && [[ $line != "$run $$" ]]; do printf '%s\n' "$line" || :; done
  exec cat >>"$run.log" 2>&1 8<&-
}

log() { echo "nodecfg: $*" || :; }

finish() {
  local status=$? failed=${title//\\/\\\\}
  set +e
  trap : TERM
  [[ -z $child ]] || kill -- "-$child" 2>/dev/null
  failed=\"${failed//\"/\\\"}\"
  if ((status)); then log "FAILED: $title (exit $status)"; else failed=null; fi
  if [[ $run == */boot ]]; then
    echo "{\"role\": \"${state##*/}\", \"status\": $status, \"failed_step\": $failed}" >"$run/status"
    mv "$run/status" "$state/status.json"
  fi
  $ending
  printf '\n%s\n' "$run $$"
  flock -w9 "$run" true
  rm -rf "$run"
  exit "$status"
}

step() {
  local started=$SECONDS
  title=$1
  log "$1"
  ## A process group of its own, so that SIGTERM can end all of it.
  set -m
  "${@:2}" 9>&- <&0 &
  child=$!
  set +m
  wait $!
  child=''
  log "$1: done in $((SECONDS - started))s"
}

# put PATH MODE USER:[GROUP] SOURCE...
## Each program that starts costs a millisecond or two, so few do, and they load no locale.
put() {
  local LC_ALL=C path=$1 group=${3#*:}
  [[ -d ${1%/*}/ && ! -L $1 ]] || { path=$(realpath -m "$1"); mkdir -p "${path%/*}/"; }
  new=${path%/*}/.nodecfg.$$
  trap '[[ ! -e $new ]] || rm "$new"' EXIT
  ## The file is private until it is whole and has its owner.
  "${@:4}" | install -Tm "$2" -o "${3%:*}" -g "${group:-$(id -g "${3%:*}")}" /dev/stdin "$new"
  if [[ -e $path ]]; then
    ## A file that is right already keeps its time, so that nothing which watches it stirs.
    is_same "$path" "$new" && return
    ## A crash must not leave an empty file in place of the old one.
    sync "$new"
  fi
  mv -fTZ "$new" "$path"
}

## It counts bytes, as `put` has set the locale.
is_same() {
  local IFS='' a b
  a=$(stat -c%f:%u:%g:%s "$@")
  [[ ${a%$'\n'*} == "${a#*$'\n'}" ]] || return
  ## `read` fails when it has all of a short text.
  if read -rd '' -n 9999 a <"$1" || read -rd '' -n 9999 b <"$2"; then a=$(sha1sum <"$1") b=$(sha1sum <"$2"); fi
  [[ $a == "$b" ]]
}

run_bash() {
  script=$run/$BASHPID
  "$@" >"$script"
  exec bash -euo pipefail "$script" </dev/null
}

# As put, unless the file exists.
put_new() { [[ -e $1 ]] || put "$@"; }

# make_folder PATH MODE OWNER
make_folder() {
  [[ -d $1 ]] || install -d -m 700 "$1"
  chown "$3" "$1"
  chmod "0$2" "$1"
}

# make_link PATH TARGET
make_link() {
  mkdir -p "${1%/*}/"
  ln -sfnT -- "$2" "$1"
}

# put_block PATH FIRST-LINE LAST-LINE CONTENT MODE-IF-NEW
put_block() {
  local LC_ALL=C access=("$5" "$EUID:") content=$4 old=/dev/null
  [[ -z $content || $content == *$'\n' ]] || content+=$'\n'
  [[ $'\n'$content != *$'\n'"$3"$'\n'* ]] || { log 'the content holds the last line of its block'; false; }
  [[ ! -e $1 ]] || old=$1 access=("$(stat -Lc %a "$1")" "$(stat -Lc %u:%g "$1")")
  put "$1" "${access[@]}" with_block "$2" "$3" "$content" <"$old"
}

with_block() {
  local line end place=before
  while end=$'\n'; IFS= read -r line || { end=''; [[ $line ]]; }; do
    [[ $place == before ]] && end=$'\n'
    [[ $place == inside && $line == "$2" ]] && place=after
    [[ $place == inside ]] || printf %s "$line$end" || return
    [[ $place == before && $line == "$1" ]] && place=inside && printf %s "$3"
  done
  [[ $place != before ]] || printf '%s\n%s%s\n' "$1" "$3" "$2" || return
  [[ $place != inside ]] || { log "the line '$2' is missing" >&2; false; }
}

# save_script SOURCE...
save_script() {
  script=$run/$BASHPID
  "$@" >"$script"
}

# as_user NAME: hands the saved script to a user, and goes to their home.
as_user() {
  local entry
  entry=$(getent passwd "$1") || { log "there is no user $1"; false; }
  entry=${entry%:*}
  home=${entry##*:} user=${entry%%:*}
  trap 'rm -f "$run.script"' EXIT
  install -o "$user" -m 700 "$script" "$run.script"
  script=$run.script
  export HOME=$home USER=$user LOGNAME=$user
  cd "$home" 2>/dev/null || cd /
}

# launch [NAME=VALUE]... COMMAND...
launch() {
  [[ ! -e $run/env ]] || source "$run/env"
  while [[ $1 == *=* ]]; do export "${1?}"; shift; done
  exec "$@" </dev/null
}

# with_env SOURCE...
with_env() {
  save_script "$@"
  launch "$BASH" -euo pipefail "$script"
}

# set_env NAME=VALUE...: for later steps, and from a boot for hooks too.
set_env() {
  printf 'export %q\n' "$@" >>"$run/env"
  [[ $run != */boot || ${NODECFG_STATUS-} ]] || put "$state/environment" 0600 0:0 cat "$run/env"
}

load_env() {
  if [[ -r $state/environment ]]; then cp "$state/environment" "$run/env"; fi
  [[ $state == /var/lib/* ]] || log "a hook that does not run as root lacks the role's environment"
}

# retrying TIMES SECONDS COMMAND...
retrying() {
  local left=$1 status
  ## `timeout` leaves the step's process group, so SIGTERM is passed on.
  trap 'kill $! 2>/dev/null; exit 143' TERM
  while :; do
    "${@:3}" &
    wait $! && return
    status=$?
    ((left--)) || return "$status"
    log "exit $status; trying again in $2s"
    wait_to_retry "$2"
  done
}

wait_to_retry() { sleep "$1"; }

ignoring_failure() {
  "$@" &
  wait $! || log "exit $? is ignored"
}

# What a step's success is tied to: this machine, and what the given paths hold.
fingerprint() {
  local root path
  shopt -s globstar dotglob nullglob
  cat /etc/machine-id /sys/class/dmi/id/product_uuid 2>/dev/null || :
  for root; do
    for path in "$root" "$root"/**; do
      if [[ -f $path ]]; then sha256sum -- "$path"; elif [[ -e $path ]]; then echo "$path"; fi
    done
  done
}

# is_done KEY PATH...
is_done() {
  [[ -e $state/done/$1 && $(<"$state/done/$1") == "$(fingerprint "${@:2}" | sha256sum)" ]] && log 'nothing to do'
}

mark_done() {
  mkdir -p "$state/done"
  cd "$run/work"
  fingerprint "${@:2}" | sha256sum >"$state/done/$1"
}

# Whether the last condition held.
it_held() { rm "$run/held" 2>/dev/null; }

# need N: sets late[N], computing it once in each run.
need() {
  if [[ ! -e $run/late.$1 ]]; then
    ("late_$1") >"$run/late.$1.new"
    mv "$run/late.$1.new" "$run/late.$1"
  fi
  late[$1]=$(<"$run/late.$1")
}

# deployed N INDEX: sets late[N] to a value that CloudFormation filled in.
deployed() {
  late[$1]=$(base64 -d <<<"${deploy[$2]}" && echo .)
  late[$1]=${late[$1]%.}
}

# encoded N FROM ENCODER...: sets late[N] to late[FROM], encoded.
encoded() {
  local LC_ALL=C encoder value=${late[$2]}
  for encoder in "${@:3}"; do "$encoder"; done
  late[$1]=$value
}

for_shell() { value=${value//\'/\'\\\'\'}; }

for_powershell() {
  local quote
  for quote in \' $'\xe2\x80\x98' $'\xe2\x80\x99' $'\xe2\x80\x9a' $'\xe2\x80\x9b'; do value=${value//$quote/$quote$quote}; done
}

for_json() {
  local code character
  value=${value//\\/\\\\}
  value=${value//\"/\\\"}
  for code in {1..31} 127 133 8232 8233; do
    case $code in
      133) character=$'\xc2\x85' ;;
      823?) printf -v character %b "\\xe2\\x80\\xa$((code - 8224))" ;;
      *) printf -v character %o "$code" && printf -v character %b "\\0$character" ;;
    esac
    printf -v code '\\u%04x' "$code"
    value=${value//"$character"/"$code"}
  done
}

for_line() { [[ $value != *[$'\n\r']* ]] || { log 'a value for an INI file holds a newline' >&2; false; }; }

# on_exit FUNCTION: runs an exit hook, whose failure changes nothing.
on_exit() {
  rm -f "$run"/late.*
  (set -e; export NODECFG_STATUS=$status; "$1")
  local code=$?
  ((code == 0)) || log "an exit hook failed (exit $code)"
}

# begin_hook STATE NAME: a hook that another user runs keeps its state where that user can write.
begin_hook() {
  local own=${TMPDIR:-/tmp}/nodecfg-$EUID
  if ((EUID)); then
    [[ -O $own && ! -L $own ]] || mkdir -m 700 "$own"
    set -- "$own/${1##*/}" "$2"
  fi
  begin "$1" "$2.hook"
}

# program FUNCTION...: prints a hook's program, which runs the first function.
program() {
  printf '#!/bin/bash\nset -euo pipefail\n'
  # shellcheck disable=SC2154
  declare -p deploy 2>/dev/null || :
  declare -f "$@" && echo "$1"
}

# resume_run VERSION: after a reboot that this script asked for, skips the steps up to it.
## In a loader, only the staged steps read its variables.
# shellcheck disable=SC2034
resume_run() {
  local asked version boot
  resume=0 script_version=$1
  if [[ -e $state/resume/at ]] && read -r asked version boot <"$state/resume/at" &&
    is_done "reboot.$asked" >/dev/null; then
    ## A changed script waits for the restart too, since it will not ask again.
    [[ $boot != "$(</proc/sys/kernel/random/boot_id)" ]] || ask_for_reboot
    if [[ $version == "$1" ]]; then
      log 'going on after the reboot'
      resume=$asked
      mv "$state/resume/"* "$run/"
      cd "$run/work"
    fi
  fi
  rm -rf "$state/resume"
}

unless_resuming() { ((resume)) || step "$@"; }

# reboot_once N
reboot_once() {
  if ((resume)); then
    ((resume != $1)) || resume=0
    return 0
  fi
  title=reboot
  if is_done "reboot.$1" >/dev/null; then return; fi
  mark_done "reboot.$1"
  mkdir -m 700 "$state/resume"
  [[ ! -e $run/env ]] || cp "$run/env" "$state/resume/"
  mv "$run/work" "$state/resume/"
  ## Exit hooks need one if the restart is refused.
  mkdir -m 700 "$run/work"
  cd "$run/work"
  echo "$1 $script_version $(</proc/sys/kernel/random/boot_id)" >"$state/resume/at"
  ask_for_reboot
}

ask_for_reboot() {
  local again=/var/lib/cloud/scripts/per-boot/nodecfg-${state##*/}
  title=reboot
  ## cloud-init runs user data only once.
  if [[ $0 == /var/lib/cloud/* ]]; then
    printf '#!/bin/bash\nrm %q\nexec %q\n' "$again" "$0" | install -Dm 700 /dev/stdin "$again"
  fi
  log 'rebooting; the run goes on afterwards'
  trap '' TERM
  restart_node
  rm -f "$state/status.json"
  ## This is not the end: no hook runs, and the status goes to a folder that is about to be removed.
  state=$run ending=:
  exit 0
}

restart_node() { systemctl reboot || shutdown -r now; }

# fetch_objects GETTER BUCKET PREFIX SHA256...
fetch_objects() {
  local hash try fault
  install -dm 700 "$state/stage"
  cd "$state/stage"
  for hash in "${@:4}"; do
    try=0
    until [[ -e $hash && $(sha256sum <"$hash") == "$hash  -" ]]; do
      if ((try++)); then
        rm "$hash"
        log "$2/$3$hash $fault"
        ((try < 8)) || return 1
        sleep $((2 ** (try - 1)))
      fi
      fault='has the wrong SHA-256'
      "$1" "$2" "$3$hash" >"$hash" || fault='cannot be fetched'
    done
  done
  ## Only now, since the hooks of the last version may read its objects.
  for hash in *; do [[ " ${*:4} " == *" $hash "* ]] || rm "$hash"; done
}

from_metadata() { curl -fsS --noproxy '*' -m 10 "$@"; }

# get_gs BUCKET NAME
get_gs() {
  local token host=${STORAGE_EMULATOR_HOST:-https://storage.googleapis.com}
  token=$(from_metadata -H 'Metadata-Flavor: Google' \
    "http://${GCE_METADATA_HOST:-metadata.google.internal}/computeMetadata/v1/instance/service-accounts/default/token") || :
  [[ $token =~ \"access_token\"\ *:\ *\"([^\"]*) ]] && token="header=\"Authorization: Bearer ${BASH_REMATCH[1]}\"" || token=''
  curl -fsSL --connect-timeout 20 -y 60 -K <(echo "$token") "${host%/}/$1/$2"
}

# get_s3 BUCKET NAME
get_s3() {
  local imds=${AWS_EC2_METADATA_SERVICE_ENDPOINT:-http://169.254.169.254} token region keys field key=() url
  imds=${imds%/}/latest
  token=X-aws-ec2-metadata-token:\ $(from_metadata -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' "$imds/api/token") || return
  region=$(from_metadata -K <(echo "header=\"$token\"") "$imds/meta-data/placement/region") || return
  if [[ $(curl --help all) != *aws-sigv4* ]]; then
    hash aws || { log 'S3 needs curl 7.75 or the AWS CLI' >&2; return 1; }
    ## Version 1 finds neither the region nor the endpoint by itself.
    aws s3 cp --region "$region" ${AWS_ENDPOINT_URL:+--endpoint-url "$AWS_ENDPOINT_URL"} "s3://$1/$2" -
    return
  fi
  imds+=/meta-data/iam/security-credentials/
  keys=$(from_metadata -K <(echo "header=\"$token\"") "$imds") || return
  keys=$(from_metadata -K <(echo "header=\"$token\"") "$imds$keys") || return
  for field in AccessKeyId SecretAccessKey Token; do
    [[ $keys =~ \"$field\"\ *:\ *\"([^\"]*) ]] && key+=("${BASH_REMATCH[1]}") || return
  done
  url=amazonaws.com
  [[ $region != cn-* ]] || url+=.cn
  ## The bucket may be in another region than the node.
  if [[ -z ${AWS_ENDPOINT_URL-} && $(curl -sI -m 20 "https://s3.$region.$url/$1") =~ x-amz-bucket-region:\ ([a-z0-9-]+) ]]; then
    region=${BASH_REMATCH[1]}
  fi
  url=${AWS_ENDPOINT_URL:-https://s3.$region.$url}
  curl -fsS --connect-timeout 20 -y 60 --aws-sigv4 "aws:amz:$region:s3" -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' \
    -K <(printf 'user="%s:%s"\nheader="x-amz-security-token: %s"\n' "${key[@]}") "${url%/}/$1/$2"
}
