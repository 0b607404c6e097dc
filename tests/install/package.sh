#!/usr/bin/env bash
# package.sh WHOLE CLIENT: tries the two archives as a user who is not root, where
# neither the checkout nor the build's tools can be seen.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir "$folder"/{whole,client,home}
tar -xf "$1" -C "$folder/whole" --strip-components 1
tar -xf "$2" -C "$folder/client" --strip-components 1

if grep -rlF "$root/" "$folder/whole"; then
  echo "those files name the checkout" >&2
  exit 1
fi
megabytes=$(du -sm "$folder/client" | cut -f1)
echo "The client takes $megabytes MB, and the whole $(du -sm "$folder/whole" | cut -f1) MB."
((megabytes < 200))

user=()
if ((EUID == 0)); then
  chown -R 65534 "$folder"
  user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
fi
system=()
for path in /usr /bin /lib /lib64 /etc /sys; do system+=(--ro-bind-try "$path" "$path"); done
"${user[@]}" "$folder/whole/lib/temper/bin/temper-bwrap" "${system[@]}" --unshare-pid --die-with-parent \
  --proc /proc --dev /dev --tmpfs /tmp --bind "$folder" /try --chdir /try/home --clearenv \
  --setenv HOME /try/home --setenv PATH /try/whole/bin:/usr/bin:/bin \
  bash -euo pipefail -s <"$root/tests/install/try.bash"
