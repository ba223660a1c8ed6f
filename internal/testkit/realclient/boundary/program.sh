#!/bin/bash
# program.sh RENAMED [EARLY] runs each line of attempts.txt, and prints whether it succeeded. Then it writes its outputs.

# resolve NAME follows the client's soft link, as a BOINC app does. A path is left as it is.
resolve() {
	local link
	[[ $1 == */* ]] && echo "$1" && return
	link=$(<"$1") && link=${link#<soft_link>} && echo "${link%</soft_link>*}"
}

while IFS=: read -r name command; do
	if (eval "$command") </dev/null >&2; then
		echo "$name: allowed"
	else
		echo "$name: denied"
	fi
done <attempts.txt

set -e
renamed=$(resolve "$1")
seq 100000 >"$renamed.part"
mv "$renamed.part" "$renamed"
if [[ $2 ]]; then
	seq 100000 >"$2"
	: >early.ready
fi
until [[ -e go ]]; do sleep 0.5; done
