# shellcheck shell=bash
# [--hold] NAME... [--apt NAME...] [--dnf NAME...]: installs what is missing.
set -f
family=--dnf hold='' wanted='' missing=''
if type -P apt-get >/dev/null; then family=--apt; fi
group=$family
for word; do
  case $word in
    --hold) hold=1 ;;
    --*) group=$word ;;
    *) [[ $group != "$family" ]] || wanted+=" $word" ;;
  esac
done

# Waits up to ten minutes for any of apt's locks, and gives another failure three tries.
patiently() {
  local left=120
  until "$@" 2>&1 | tee .std/said; do
    grep -qE 'not get lock|lock.* (by )?another process' .std/said || left=$((left - 39))
    ((--left > 0)) || return
    sleep 5
  done
}

# The lists are split on purpose: no name holds a space, and globbing is off.
# shellcheck disable=SC2086
if [[ $family == --apt ]]; then
  export DEBIAN_FRONTEND=noninteractive
  for name in $wanted; do
    [[ $name == *=* ]] && version=${name#*=} || version='*'
    [[ $(dpkg-query -Wf '${Status} ${Version}' "${name%=*}" 2>&1) == *' ok installed '$version ]] || missing+=" $name"
  done
  if [[ $missing ]]; then
    # A preempted machine may have stopped in mid-install.
    [[ -z $(ls /var/lib/dpkg/updates) ]] || patiently dpkg --force-confold --configure -a
    # A source that is down matters only if the install then fails.
    patiently apt-get -q update --allow-releaseinfo-change-{origin,label} || :
    [[ -z $hold ]] || for name in $missing; do patiently apt-mark unhold "${name%=*}"; done
    patiently apt-get -qy --allow-downgrades -o Dpkg::Options::=--force-confold install $missing
  fi
  [[ -z $hold ]] || for name in $wanted; do
    [[ $(apt-mark showhold "${name%=*}") ]] || patiently apt-mark hold "${name%=*}"
  done
else
  tool=dnf plugin=python3-dnf
  # yum would succeed without a package that it cannot find.
  type -P dnf >/dev/null || tool='yum --setopt=skip_missing_names_on_install=0' plugin=yum
  [[ -z $hold ]] || rpm --quiet -q $plugin-plugin-versionlock || patiently $tool -y install $plugin-plugin-versionlock
  for name in $wanted; do
    rpm --quiet -q "${name/=/-}" || rpm --quiet -q --whatprovides "$name" || {
      missing+=" ${name/=/-}"
      [[ -z $hold ]] || $tool -q versionlock delete "${name%=*}" || :
    }
  done
  [[ -z $missing ]] || patiently $tool -y install $missing
  [[ -z $hold ]] || for name in $wanted; do
    grep -Eqs "^([0-9]+:)?${name%=*}-[0-9]" /etc/{dnf/plugins,yum/pluginconf.d}/versionlock.list ||
      patiently $tool versionlock add "${name%=*}"
  done
fi
