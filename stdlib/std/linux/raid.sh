# shellcheck shell=bash
# GLOB PATH FS MODE: systemd runs this at each boot, since ephemeral disks may come back blank.
set -euo pipefail
mkdir -p "$2"
# blkid exits with 2 for a blank device, but also for one that it cannot read.
is_blank() {
  head -c1 "$1" >/dev/null || exit
  blkid -p "$1" >/dev/null
  (($? == 2))
}
if ! mountpoint -q "$2"; then
  udevadm settle || :
  # Several links may lead to one disk.
  mapfile -t disks < <(compgen -G "$1" | grep -v -e '-part[0-9]*$' | xargs -rd'\n' realpath | sort -uV)
  case ${#disks[@]} in
    0) echo "no disk matches $1, so $2 is a plain folder" ;;
    1) device=${disks[0]} ;;
    *)
      name=nodecfg-$(cksum <<<"$2" | cut -d' ' -f1)
      device=/dev/md/$name
      action=(--create "$device" --run --name="$name" --homehost=any --level=0 --raid-devices=${#disks[@]})
      for disk in "${disks[@]}"; do is_blank "$disk" || action=(--assemble "$device"); done
      [[ -e $device ]] || mdadm "${action[@]}" "${disks[@]}"
      udevadm settle || :
      ;;
  esac
  if [[ ${device-} ]]; then
    if is_blank "$device"; then
      if [[ $3 == ext4 ]]; then mkfs -t ext4 -m 0 "$device"; else mkfs -t "$3" "$device"; fi
    fi
    mount -o discard "$device" "$2"
  fi
fi
chmod "$4" "$2"
