#!/bin/bash
# Unpacks the latest release below the given folder, and makes it the current one.
set -euo pipefail

root=$1
releases=https://releases.example.com/shop
version=$(curl -fsS "$releases/latest")

if [[ ! -d $root/$version ]]; then
  unpacked=$(mktemp -d "$root/.new.XXXXXX")
  curl -fsS "$releases/$version.tar.gz" | tar -xz -C "$unpacked"
  chmod 755 "$unpacked"
  mv "$unpacked" "$root/$version"
fi
ln -sfn "$version" "$root/current"
