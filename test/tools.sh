#!/usr/bin/env bash
# Makes sure that the named programs can be run, and prints the folder to append to PATH.
# A program that is on PATH already is used as it is. Nothing is installed system-wide.
#
#   tools.sh PROGRAM...
set -euo pipefail

root=${HEADLESS_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/headless-tools}
bin=$root/bin
mkdir -p "$bin"
PATH=$PATH:/usr/sbin:/sbin:$bin

die() { printf 'tools.sh: %s\n' "$*" >&2; exit 1; }

# conda PROGRAM ADVICE PACKAGE...
conda() {
  local program=$1 advice=$2 prefix=$root/conda-${3%%=*}
  shift 2
  if [ ! -x "$prefix/bin/$program" ]; then
    command -v micromamba >/dev/null ||
      die "$program is missing. Install micromamba and run this again, or put $advice on PATH."
    micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >&2
  fi
  ln -sf "$prefix/bin/$program" "$bin/$program"
}

# unpack PACKAGE: Debian packages are unpacked, not installed, so that no service starts.
unpack() {
  command -v apt-get >/dev/null || die "install the program that Debian packages as '$1', and put it on PATH."
  local lists=$root/apt downloads missing
  local apt=(apt-get -qq -o "Dir::State::Lists=$lists/lists" -o "Dir::Cache=$lists/cache" -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
  if [ -z "${updated:-}" ]; then
    mkdir -p "$lists/lists/partial" "$lists/cache/archives/partial"
    "${apt[@]}" update >&2
    updated=1
  fi
  missing=$("${apt[@]}" install --simulate --no-install-recommends "$1" | awk '$1 == "Inst" { print $2 }')
  downloads=$(mktemp -d)
  # shellcheck disable=SC2086 # one package a word
  (cd "$downloads" && "${apt[@]}" download "$1" $missing >&2)
  for deb in "$downloads"/*.deb; do dpkg -x "$deb" "$root/debian"; done
  rm -r "$downloads"
}

# debian PROGRAM PACKAGE
debian() {
  unpack "$2"
  local path triplet
  triplet=$(uname -m)-linux-gnu
  path=$(PATH=$root/debian/usr/bin:$root/debian/usr/sbin:$root/debian/bin:$root/debian/sbin type -P "$1") ||
    die "the package $2 has no $1."
  printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' \
    "$root/debian/usr/lib/$triplet:$root/debian/lib/$triplet:$root/debian/usr/lib" "$path" >"$bin/$1"
  chmod +x "$bin/$1"
}

musl_gcc() {
  unpack musl-dev
  sed -E "s#/usr/(lib|include)/([a-z0-9_]+-linux-musl)#$root/debian&#g" \
    "$root"/debian/usr/lib/*-linux-musl/musl-gcc.specs >"$root/musl-gcc.specs"
  printf '#!/bin/sh\nexec gcc "$@" -specs "%s"\n' "$root/musl-gcc.specs" >"$bin/musl-gcc"
  chmod +x "$bin/musl-gcc"
}

# The API server streams lists only from an etcd that reports watch progress; 3.4.16 does not.
etcd_streaming() {
  local module
  module=$(mktemp -d)
  (cd "$module" && go mod init etcd && go get go.etcd.io/etcd/server/v3@v3.6.17 &&
    CGO_ENABLED=0 go build -trimpath -o "$bin/etcd-streaming" go.etcd.io/etcd/server/v3) >&2
  rm -r "$module"
}

for program in "$@"; do
  if path=$(type -P "$program"); then
    # sbin is not on every user's PATH.
    case $path in */sbin/*) ln -sf "$path" "$bin/$program" ;; esac
    continue
  fi
  echo "fetching $program" >&2
  case $program in
    kube-apiserver | kube-controller-manager)
      conda "$program" "$program 1.34 or later (https://kubernetes.io/releases/download/)" kubernetes-server=1.34 ;;
    kubectl) conda kubectl "kubectl (https://kubernetes.io/releases/download/)" kubernetes-client=1.34 ;;
    etcd | etcdctl) conda "$program" "$program 3.4 or later (Debian: etcd-server, etcd-client)" etcd ;;
    golangci-lint) conda golangci-lint "golangci-lint 2.12 or later" golangci-lint=2.12 ;;
    etcd-streaming) etcd_streaming ;;
    musl-gcc) musl_gcc ;;
    dig) debian dig bind9-dnsutils ;;
    ip) debian ip iproute2 ;;
    nft) debian nft nftables ;;
    dnsmasq) debian dnsmasq dnsmasq-base ;;
    promtool) debian promtool prometheus ;;
    busybox | curl | dnsperf | haproxy | nsd | prometheus) debian "$program" "$program" ;;
    *) die "$program is missing; install it and put it on PATH." ;;
  esac
done
echo "$bin"
