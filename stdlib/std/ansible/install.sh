# shellcheck shell=bash
# VENV VERSION: installs Ansible, unless it is there. VERSION may be empty.
if type -P ansible-playbook >/dev/null; then
  # Only a copy of our own is moved to another version.
  [[ $2 && -e $1/bin/ansible-playbook ]] || exit 0
  ! compgen -G "$1/lib/*/site-packages/ansible-$2.dist-info" >/dev/null || exit 0
fi
python=python3 wanted=ansible
# EL8's own Python is too old to run a current Ansible, and Ansible 10 cannot drive it.
if grep -q platform:el8 /etc/os-release; then python=python3.12 wanted='ansible<10'; fi
[[ -z $2 ]] || wanted=ansible==$2
# shellcheck source=/dev/null
(. .std/packages.sh --apt python3-venv --dnf $python)
$python -m venv "$1"
"$1/bin/pip" install -q --upgrade pip
"$1/bin/pip" install -q "$wanted"
ln -sf "$1"/bin/ansible* /usr/local/bin/
