# shellcheck shell=sh
# What the cases edit with. An edit that changes nothing fails, so a case cannot quietly test less than it says.

# edit FILE SED-ARGUMENT...
edit() {
    file=$1
    shift
    was=$(cksum <"$file")
    sed -i "$@" "$file"
    if [ "$(cksum <"$file")" = "$was" ]; then
        echo "sed $* changed nothing in $file" >&2
        return 1
    fi
}

# after FILE PATTERN: puts standard input after the first line that matches.
after() {
    line=$(grep -n -m 1 -e "$2" "$1" | cut -d : -f 1)
    edit "$1" "${line:?nothing in $1 matches $2}r /dev/stdin"
}
