package rehearsal

import (
	"path"
	"slices"
	"strings"
)

// availability is how many volunteers have a program or a library that this host has.
type availability int

const (
	everyHost availability = iota
	mostHosts
	fewHosts
)

// These are patterns for names. Those for every host are in the base system of Debian, Fedora and their like.
var (
	programsOfEveryHost = strings.Fields(`sh bash dash busybox env coreutils [ test true false echo printf expr sleep seq yes date cat tac head tail cut paste
		tr sort uniq wc tee comm join split fold od nl shuf cp mv rm ln ls mkdir rmdir mktemp mkfifo touch chmod stat dd du df sync truncate install
		basename dirname readlink realpath pwd printenv uname arch nproc id whoami hostname tty stty nice nohup timeout stdbuf kill
		md5sum sha1sum sha256sum sha512sum cksum base64 grep egrep fgrep sed awk gawk mawk find xargs cmp diff tar gzip gunzip zcat
		which which.* getconf getent ldd ldconfig ldconfig.real locale iconv ld-linux*.so.* setsid flock taskset lscpu`)
	programsOfMostHosts = strings.Fields(`python3 python3.* perl ps pgrep pkill free bc xz unxz bzip2 bunzip2 unzip curl wget file lsb_release`)

	// A card's libraries come with its driver, and must not be shipped.
	librariesOfEveryHost = strings.Fields(`libc.so.* libm.so.* libmvec.so.* libdl.so.* librt.so.* libpthread.so.* libutil.so.* libresolv.so.* libanl.so.*
		libnss_*.so.* ld-linux*.so.* libgcc_s.so.1 libcuda.so* libnvidia-*.so* libOpenCL.so*`)
	librariesOfMostHosts = strings.Fields(`libstdc++.so.6 libz.so.1 liblzma.so.5`)
)

func availabilityAmong(name string, every, most []string) availability {
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched || pattern == name
	}
	if slices.ContainsFunc(every, matches) {
		return everyHost
	} else if slices.ContainsFunc(most, matches) {
		return mostHosts
	}
	return fewHosts
}

func isLibrary(file string) bool {
	name := path.Base(file)
	return strings.HasPrefix(name, "lib") && (strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.")) && !strings.Contains(file, "/gconv/")
}

// pythonPackage returns the name of the third-party package that a file of the system is a module of, or "".
func pythonPackage(file string) string {
	_, rest, found := strings.Cut(strings.Replace(file, "/dist-packages/", "/site-packages/", 1), "/site-packages/")
	name, _, _ := strings.Cut(strings.TrimPrefix(rest, "__pycache__/"), "/")
	name, _, _ = strings.Cut(name, ".")
	// A distribution's Python loads these at every start.
	isHook := strings.HasPrefix(name, "_") || strings.HasPrefix(name, "apport") || name == "sitecustomize"
	if !found || isHook || !slices.Contains([]string{".py", ".pyc", ".so"}, path.Ext(file)) {
		return ""
	}
	return name
}

// isPythonsOwnSearch reports whether a file lies among Python's packages and is none of their modules. Python
// reads such files at every start, whatever the job is.
func isPythonsOwnSearch(file string) bool {
	return strings.Contains(file, "-packages/") && pythonPackage(file) == ""
}

// The C library, terminals and interpreters read these for any job.
var commonData = strings.Fields(`locale locale-langpack i18n zoneinfo* terminfo ca-certificates pki crypto-policies misc python* perl* *awk fontconfig hwdata`)

// sharedData returns the package's folder in /usr/share that holds a file, or "".
func sharedData(file string) string {
	rest, found := strings.CutPrefix(file, "/usr/share/")
	name, _, _ := strings.Cut(rest, "/")
	if !found || strings.Contains(file, "/fonts/") || availabilityAmong(name, commonData, nil) == everyHost {
		return ""
	}
	return "/usr/share/" + name
}
