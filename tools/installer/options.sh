# Part of tools/install: what was asked for, and whether this system can do it.

usage() {
    cat <<END
Usage: sudo tools/install [OPTIONS]

Installs this checkout and starts it. Run it again to upgrade: configuration and data are kept.

Hardware
  --board NAME       $(cd "$checkout/firmware_configs/boards" && for file in *; do printf '%s ' "${file%.*}"; done)
                     May be given several times.
  --kiosk            Show the driver's display on the attached screen.

The first configuration; afterwards, edit /etc/edge-agent/agent.toml
  --vehicle NAME     A shipped profile, or a profile's path; it is copied, with its DBC files. Default: obd2.
  --channel NAME     The CAN link. Default: can0, or can_a on a two-channel board.
  --bitrate N        Default: 500000.
  --gps PORT         Such as /dev/edge-gps.
  --imu PORT         Such as /dev/edge-imu.
  --camera DEVICE    Such as /dev/video0, or csi.

Other
  --fleet-server     Install the fleet server in place of the agent.
  --extras LIST      Also install these extras, such as litert,mf4.
  --python PROGRAM   Default: python3. It must be 64-bit, and 3.10 or later.
  --wheels FOLDER    Take Python packages, and the detector's weights, only from here.
  --dry-run          Print the commands, and change nothing.
  --root FOLDER      Write the files under this folder, and leave the running system alone.
  --uninstall        Remove everything but configuration and data.
  --purge            With --uninstall: remove those too.
END
}

read_options() {
    dry_run=false uninstall=false purge=false kiosk=false fleet=false
    started_in=$PWD root='' wheels='' extras='' python='' boards=()
    declare -gA first=()
    while [ $# -gt 0 ]; do
        case $1 in
        --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}"; continue ;;
        --dry-run) dry_run=true ;;
        --uninstall) uninstall=true ;;
        --purge) purge=true ;;
        --kiosk) kiosk=true ;;
        --fleet-server) fleet=true ;;
        -h | --help) usage; exit ;;
        --board | --root | --wheels | --extras | --python | --vehicle | --channel | --bitrate | --gps | --imu | --camera)
            [[ -n ${2:-} && $2 != --* ]] || fail "$1 needs a value"
            case $1 in
            --board) boards+=("${2,,}") ;;
            --root) root=$(realpath -m "$2") ;;
            --wheels) wheels=$(realpath -m "$2") ;;
            --extras) extras=$2 ;;
            --python) python=$(realpath -qs "$(command -v "$2")") || fail "there is no program $2" ;;
            *) first[${1#--}]=$2 ;;
            esac
            shift ;;
        *) fail "unknown option $1; see --help" ;;
        esac
        shift
    done
    root=${root%/}
    prefix=$root/opt/edge-agent settings=$root/etc/edge-agent units=$root/etc/systemd/system
    config=$settings/agent.toml
    boot=$root/boot/firmware
    [ -e "$boot/config.txt" ] || boot=$root/boot
}

check_system() {
    if $purge && ! $uninstall; then fail "--purge goes with --uninstall"; fi
    if ! $dry_run && [ -z "$root" ]; then
        [ "$(id -u)" -eq 0 ] || fail "run this with sudo, or with --dry-run"
        [ -d /run/systemd/system ] || fail "this system does not run systemd"
        if [ ! -w /etc ] || [ "$(stat --file-system --format %T /)" = overlayfs ]; then
            fail "the root file system is read-only or an overlay; make it writable while installing"
        fi
        exec 9>/run/edge-agent-install.lock
        flock --nonblock 9 || fail "another installation is running"
    fi
}

# What an earlier run installed stays installed.
choose_parts() {
    agent=true
    if has_unit edge-agent-fleet.service; then fleet=true; fi
    if has_unit edge-agent-kiosk.service; then kiosk=true; fi
    if $fleet && ! has_unit edge-agent.service && [ ${#first[@]} -eq 0 ]; then agent=false; fi
    if ! $agent && { $kiosk || [ ${#boards[@]} -gt 0 ]; }; then fail "--kiosk and --board need --vehicle here"; fi
    [ -n "$extras" ] || extras=$(cat "$prefix/current/extras" 2>/dev/null || true)
    if $fleet && [[ ,$extras, != *,fleet,* ]]; then extras=${extras:+$extras,}fleet; fi
    [ -n "$python" ] || python=$(cat "$prefix/current/python" 2>/dev/null || echo python3)
}

# A profile from outside the settings is copied in, since the service sees no home folder.
find_profile() {
    local name=${first[vehicle]:-obd2} shipped
    profile='' shipped=${name,,}
    [ ! -f "$checkout/firmware_configs/vehicles/${shipped//-/_}.toml" ] || return 0
    if profile=$(cd "$started_in" && [ -f "$name" ] && realpath -s "$name"); then
        if [[ $profile == "$settings"/* ]]; then
            first[vehicle]=${profile#"$settings"/} profile=''
        else
            name=${name##*/}
            first[vehicle]=vehicle/${name%.*}.toml
        fi
    elif [ ! -f "$settings/$name" ] && [ ! -e "$config" ]; then
        fail "--vehicle $name is neither a file nor a shipped profile"
    fi
}

check_options() {
    local board
    for board in "${boards[@]}"; do
        if [ -e "$checkout/firmware_configs/boards/$board.txt" ]; then
            [ -e "$boot/config.txt" ] || $dry_run || fail "--board $board is for a Raspberry Pi, and there is no $root/boot/firmware/config.txt"
        elif [ ! -e "$checkout/firmware_configs/boards/$board.service" ]; then
            fail "unknown board $board; --help lists them"
        fi
    done
    [[ ${first[bitrate]:-1} =~ ^[1-9][0-9]*$ ]] || fail "--bitrate is in bits per second, such as 500000"
    [[ "${first[*]}" != *[\"\\]* ]] || fail "values with quotes or backslashes must be written into $config instead"
    find_profile
    [ -z "$wheels" ] || [ -d "$wheels" ] || fail "$wheels is not a folder"
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        fail "$python is not Python 3.10 or later; install one, and name it with --python"
    "$python" -c 'import sys; sys.exit(sys.maxsize < 2**32)' || fail "onnxruntime needs a 64-bit system"
    if [[ -z $root && $("$python" -c 'import sys; print(sys.base_prefix)') =~ ^/(home|root)/ ]] && ! $dry_run; then
        fail "the service cannot see a Python in a home folder; use --python /usr/bin/python3"
    fi
}
