# shellcheck shell=bash
# gs://BUCKET/OBJECT PATH SHA256 MODE: as std/linux's download, with `authorize` for the header.
# A verbose run must not trace the token.
set +x
[[ $1 == gs://?*/?* ]] || { echo 'the URL is not gs://bucket/object'; exit 1; }
encode() {
  local LC_ALL=C i
  for ((i = 0; i < ${#1}; i++)); do
    case ${1:i:1} in
      [A-Za-z0-9._-]) printf %s "${1:i:1}" ;;
      *) printf %s "${1:i:1}" | od -An -tx1 | tr -d '\n' | tr ' a-f' %A-F ;;
    esac
  done
}
name=${1#gs://} host=${STORAGE_EMULATOR_HOST:-https://storage.googleapis.com}
# shellcheck source=/dev/null
. .std/download.sh "${host%/}/storage/v1/b/${name%%/*}/o/$(encode "${name#*/}")?alt=media" "${@:2}" authorize
