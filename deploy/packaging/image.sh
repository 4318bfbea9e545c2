#!/usr/bin/env bash
# Usage: image.sh BINARY ENGINE-FOLDER VERSION OUTPUT
#
# Writes the image with no Docker and no base image. glibc and the root certificates
# come from this machine's Debian packages, without any roots that were added to it.
set -euo pipefail
umask 022
binary=$1 engine=$2 version=$3 output=$4
user=65532

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
base=$work/base app=$work/app

mkdir -p "$base"/{dev,proc,sys,tmp,etc/ssl/certs,var/lib/dpkg/status.d,var/lib/trimset}
chmod 1777 "$base/tmp"
chmod 0700 "$base/var/lib/trimset"
ldd "$binary" "$engine/libchdb.so" | grep $'^\t' | grep -o '/[^ ]*' | sort -u | xargs cp --parents --dereference -t "$base"
dpkg -L ca-certificates | grep '\.crt$' | xargs -d '\n' awk 1 >"$base/etc/ssl/certs/ca-certificates.crt"
for package in libc6 ca-certificates; do
	cp --parents --dereference "/usr/share/doc/$package/copyright" "$base"
	dpkg -s "$package" >"$base/var/lib/dpkg/status.d/$package" # where scanners look
done
cp --parents --dereference /etc/os-release /usr/share/common-licenses/{GPL-2,LGPL-2.1} "$base"
echo "trimset:x:$user:$user::/var/lib/trimset:/sbin/nologin" >"$base/etc/passwd"
echo "trimset:x:$user:" >"$base/etc/group"
echo 'hosts: files dns' >"$base/etc/nsswitch.conf"

mkdir -p "$app"/usr/{bin,lib/trimset,share/doc/trimset}
ln -s "$(realpath "$binary")" "$app/usr/bin/trimset"
ln -s "$(realpath LICENSE)" "$app/usr/share/doc/trimset/copyright"
ln -s "$(realpath "$engine")"/* "$app/usr/lib/trimset"

pack() { tar --dereference --sort=name --mtime=@0 --numeric-owner "$@"; }
pack -cf "$base.tar" -C "$base" --owner=0 --group=0 --exclude=./var/lib/trimset .
pack -rf "$base.tar" -C "$base" --owner=$user --group=$user ./var/lib/trimset
pack -c --blocking-factor=128 -C "$app" --owner=0 --group=0 --mode=go=u-w . | pigz --no-time ${QUICK:+-0} >"$app.tar.gz"

# crane sets an image's configuration only by way of a registry, so one runs on loopback meanwhile.
exec 3< <(exec crane registry serve --address 127.0.0.1:0 2>&1)
trap 'kill '$!'; rm -rf "$work"' EXIT
read -r -u 3 serving
staged=127.0.0.1:${serving##* }/base
crane append --oci-empty-base --new_layer "$base.tar" --new_tag "$staged" >/dev/null 2>&1
crane mutate "$staged" --append "$app.tar.gz" --set-platform linux/amd64 \
	--entrypoint /usr/bin/trimset --cmd serve --user $user:$user --exposed-ports 8800/tcp \
	--env PATH=/usr/bin --env TRIMSET_LISTEN=:8800 --env TRIMSET_DATA_DIR=/var/lib/trimset \
	--label org.opencontainers.image.title=trimset --label "org.opencontainers.image.version=$version" \
	--tag trimset:latest --output "$output"
