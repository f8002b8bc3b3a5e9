# shellcheck shell=sh
# For /etc/profile.d. Where homes are shared, this key lets its user reach every node.
if [ "$(id -u)" != 0 ] && [ -w "$HOME" ] && ! ls "$HOME"/.ssh/id_* >/dev/null 2>&1; then
  (
    umask 077
    mkdir -p "$HOME/.ssh" && cd "$HOME/.ssh" &&
      ssh-keygen -q -t ed25519 -N '' -f id_ed25519 </dev/null &&
      { echo; cat id_ed25519.pub; } >>authorized_keys
  )
fi
