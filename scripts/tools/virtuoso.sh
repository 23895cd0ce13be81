# Debian's Virtuoso, unpacked rather than installed: that needs no root, and starts no service.
if [ ! -x "$tools/bin/virtuoso-t" ] && command -v apt-get > /dev/null; then
    (
        mkdir -p "$tools/virtuoso/lists/partial" && cd "$tools/virtuoso"
        apt=(-qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o APT::Sandbox::User="$(id -un)")
        apt-get "${apt[@]}" update
        # The package, and whichever of its libraries this system lacks.
        missing=$(apt-get "${apt[@]}" --simulate --no-install-recommends install virtuoso-opensource-7-bin |
            awk '$1 == "Inst" { print $2 }')
        apt-get "${apt[@]}" download virtuoso-opensource-7-bin $missing
        for package in *.deb; do dpkg --extract "$package" root; done
        rm -rf lists ./*.deb ./*.bin
        libraries=$(printf '%s:' "$PWD"/root/{,usr/}lib/*-linux-gnu)
        for program in isql-vt virtuoso-t; do
            printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' \
                "${libraries%:}" "$PWD/root/usr/bin/$program" > "$tools/bin/$program"
            chmod +x "$tools/bin/$program"
        done
    )
fi
