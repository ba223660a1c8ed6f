# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the repository.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/allot
mkdir -p "$cache"

say() { echo "${0##*/}: $*" >&2; }

die() {
	say "$@"
	exit 1
}

failed=()

# part NAME COMMAND... runs and times one check. The others still run if it fails.
part() {
	local name=$1 start=$SECONDS result=ok
	shift
	"$@" || {
		result=FAILED
		failed+=("$name")
	}
	say "$name: $result, $((SECONDS - start)) s"
}

verdict() {
	((${#failed[@]} == 0)) || die "failed: $(printf '[%s] ' "${failed[@]}")"
}

# cached NAME RECIPE COMMAND... has COMMAND fill the folder $cache/NAME, its last argument, unless
# it has already done so to the end for the same RECIPE.
cached() (
	folder=$cache/$1 recipe=$2
	shift 2
	flock 9
	[[ -d $folder && -f $folder.recipe && $(<"$folder.recipe") == "$recipe" ]] && exit
	say "installing $folder"
	rm -f "$folder.recipe"
	"$@" "$folder" 9>&- && echo "$recipe" >"$folder.recipe"
) 9>"$cache/$1.lock"

# conda_environment NAME FILE makes $cache/NAME from an environment file.
conda_environment() { cached "$1" "$(sha256sum <"$2")" create_conda_environment "$2"; }

create_conda_environment() {
	command -v micromamba >/dev/null || {
		say "cannot install $1: micromamba is not on PATH; get it from your package manager or the mamba project"
		return 1
	}
	local verb=create
	[[ -d $2/conda-meta ]] && verb=install
	micromamba "$verb" --yes --quiet --override-channels --channel conda-forge --file "$1" --prefix "$2"
}

apt_ready=

# refresh_apt fetches the package lists once a run. A source that is out of reach is no reason to
# stop: the install says so if it needed that one.
refresh_apt() {
	command -v apt-get >/dev/null || {
		say "cannot fetch Debian's packages: this system has no apt-get"
		return 1
	}
	[[ -n $apt_ready || $EUID != 0 ]] || apt-get update -qq 2>/dev/null || true
	apt_ready=1
}

# install_packages PACKAGE... installs those that are absent. None of ours holds a service.
install_packages() {
	local package absent=()
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || absent+=("$package")
	done
	((${#absent[@]} > 0)) || return 0
	((EUID == 0)) || {
		say "cannot install packages without root; run: sudo apt-get install --no-install-recommends ${absent[*]}"
		return 1
	}
	say "installing ${absent[*]}"
	refresh_apt && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
		-o DPkg::Lock::Timeout=300 "${absent[@]}" >/dev/null
}

# unpack_packages PACKAGE... FOLDER takes the files out of packages. Unlike installing them, this
# needs no root, adds no user and starts no service.
unpack_packages() (
	folder=${*: -1}
	refresh_apt && rm -rf "$folder" && mkdir -p "$folder" && cd "$folder" &&
		apt-get download -qq -o APT::Sandbox::User="$(id -un)" "${@:1:$#-1}" || exit
	for archive in *.deb; do
		dpkg-deb --extract "$archive" . && rm "$archive" || exit
	done
)

# own_cgroup CONTROLLER prints the folder of this shell's cgroup: in the controller's v1 hierarchy if
# it has one, or else in v2's.
own_cgroup() {
	local own point root filter=(--types cgroup --options "$1")
	own=$(sed -nE "s/^[0-9]+:([^:]*,)?$1(,[^:]*)?://p" /proc/self/cgroup)
	[[ $own ]] || own=$(sed -n 's/^0:://p' /proc/self/cgroup) filter=(--types cgroup2)
	read -r point root < <(findmnt --noheadings --list --output TARGET,FSROOT "${filter[@]}") || return
	own=$point${own#"${root%/}"} # a container may see only a part of the hierarchy
	[[ -d $own ]] && echo "${own%/}"
}

# nest CONTROLLER FILE VALUE sets a file in a new cgroup beneath this shell's own, and adds that cgroup
# to the caller's "groups". Under v2 the file exists only if our cgroup passes the controller down.
nest() {
	local group
	group=$(own_cgroup "$1")/allot-tests-$$-$suffix || return
	[[ " ${groups[*]} " == *" $group "* ]] || { [[ -w ${group%/*}/cgroup.procs ]] && mkdir "$group" && groups+=("$group"); } || return
	[[ -w $group/$2 ]] && echo "$3" >"$group/$2"
}

# has_limit CONTROLLER FILE VALUE succeeds if this shell's cgroup, or one above it, is held to VALUE or less.
has_limit() {
	local group
	group=$(own_cgroup "$1") || return
	while [[ -f $group/cgroup.procs ]]; do
		[[ -r $group/$2 && $(<"$group/$2") =~ ^[0-9]+$ ]] && (($(<"$group/$2") <= $3)) && return
		group=${group%/*}
	done
	return 1
}

# thaw CGROUP... lets SIGKILL take effect. A process in a v1 freezer would otherwise outlast it.
thaw() {
	local state
	(($# > 0)) || return 0
	# A pipe, since the shell does not wait for a process substitution, and find could outlive it.
	find "$@" -name freezer.state 2>/dev/null | while read -r state; do
		echo THAWED >"$state" || true # the cgroup may have gone meanwhile
	done 2>/dev/null || true
}

remove_cgroups() {
	local group try
	for group; do
		for ((try = 0; try < 100; try++)); do # a cgroup is busy until its killed processes have gone
			thaw "$@"
			find "$group" -depth -type d -delete 2>/dev/null && continue 2
			sleep 0.1
		done
		say "cannot remove $group: processes are left in it"
	done
}

# contained COMMAND... runs a command that may fork, allocate or signal without bounds, so that it cannot
# take the machine down. It gets a PID namespace, a process limit and a memory cap, and all that it started
# ends with it. A guard that this host cannot give is named, and with CI=true the command does not run.
contained() {
	local processes=8000 memory groups=() suffix=$RANDOM missing=() guard
	memory=$(awk '/^MemTotal:/ {mib = int($2 / 1024 * 3 / 4); print mib < 12288 ? mib : 12288}' /proc/meminfo)
	memory=${ALLOT_TEST_MEMORY_MIB:-$memory}
	local remedy="run as root under cgroup v1, or start this with:"
	remedy+=" systemd-run$( ((EUID == 0)) || echo ' --user') --scope -p MemoryMax=${memory}M -p TasksMax=$processes"

	local namespace=(unshare --pid --fork --mount-proc --kill-child)
	((EUID == 0)) || namespace+=(--map-current-user)
	"${namespace[@]}" true 2>/dev/null || {
		namespace=()
		missing+=("no PID namespace, so a stray signal can reach any of your processes; run as root, or allow user namespaces")
	}
	# "ulimit -u" holds every user but root.
	nest pids pids.max $processes || has_limit pids pids.max $processes || ((EUID != 0)) || missing+=("no process limit; $remedy")
	memory=$((memory << 20))
	nest memory memory.limit_in_bytes $memory || nest memory memory.max $memory ||
		has_limit memory memory.limit_in_bytes $memory || has_limit memory memory.max $memory || missing+=("no memory cap; $remedy")
	nest freezer freezer.state THAWED || true # so that what the tests freeze is beneath our cgroups, where thaw finds it
	for guard in "${missing[@]}"; do
		say "warning: $guard"
	done

	local status=0
	if [[ ${CI:-} == true ]] && ((${#missing[@]} > 0)); then
		say "cannot run without every guard, as CI is true"
		status=1
	else
		run_contained "$@" || status=$?
	fi
	remove_cgroups "${groups[@]}"
	[[ -z $interrupted ]] || exit "$interrupted"
	return $status
}

interrupted=

# run_contained COMMAND... is the second half of "contained", whose variables it reads.
run_contained() {
	local group child try status=0
	# A shell is process 1, because it reaps orphans. When it exits, the kernel kills the rest.
	local init
	init="$(declare -f thaw); \"\$@\"; status=\$?; thaw ${groups[*]@Q}; exit \$status"
	trap 'interrupted=130' INT
	trap 'interrupted=143' TERM HUP
	(
		for group in "${groups[@]}"; do
			echo 0 >"$group/cgroup.procs" || exit
		done
		(($(ulimit -Hu | sed "s/unlimited/$processes/") < processes)) || ulimit -u "$processes"
		# A shell starts a background job with Ctrl-C ignored.
		exec env --default-signal=INT,QUIT ALLOT_TEST_CONTAINED=1 \
			setpriv --pdeathsig KILL "${namespace[@]}" bash -c "$init" contained "$@"
	) <&0 &
	child=$!
	[[ $interrupted ]] || wait $child || status=$? # a signal ends this wait
	if [[ $interrupted ]]; then
		# Ctrl-C has reached the command too, which gets three seconds to save its results.
		for ((try = 0; try < 30; try++)); do
			kill -0 $child 2>/dev/null || break
			sleep 0.1 || true
		done
		((try < 30)) || { kill -KILL $child && wait $child; } 2>/dev/null || true
	fi
	trap - INT TERM HUP
	return $status
}

# is_contained tells a script that has started itself again with "contained" which run it is in.
is_contained() { [[ ${ALLOT_TEST_CONTAINED:-} ]]; }
