# shellcheck shell=bash
# ops|legacy: installs a monitoring agent with Google's scripts, unless it is there.
has() { [[ $(dpkg-query -Wf '${Status}' "$1" 2>&1) == *' ok installed' ]] || rpm --quiet -q "$1" 2>/dev/null; }
add() {
  ! has "$1" || return 0
  curl -fsSL --retry 5 -o .std/add.sh "https://dl.google.com/cloudagents/add-$2-agent-repo.sh"
  bash .std/add.sh --also-install
}
refuse() { ! has "$1" || { echo "$1 is installed, and the two kinds of agent do not run together"; exit 1; }; }
if [[ $1 == ops ]]; then
  refuse stackdriver-agent
  refuse google-fluentd
  add google-cloud-ops-agent google-cloud-ops
else
  refuse google-cloud-ops-agent
  add stackdriver-agent monitoring
  add google-fluentd logging
  systemctl start stackdriver-agent google-fluentd
fi
