# Part of tools/install: the vehicle's configuration, camera, boards and units.

# A section without a value is left as a comment.
section() {
    local mark=
    [ -n "${first[$1]:-}" ] || mark='# '
    printf '\n%s[%s]\n%s%s = "%s"\n' "$mark" "$1" "$mark" "$2" "${first[$1]:-$3}"
    [ $# -lt 4 ] || echo "$mark$4"
}

first_configuration() {
    local channel=can0
    [[ "${boards[*]}" != *-2ch* ]] || channel=can_a
    cat <<END
# docs/configuration.md lists every key. After a change: sudo systemctl restart edge-agent
# The service can write only under /var/lib/edge-agent.
database = "/var/lib/edge-agent/agent.db"
vehicle = "${first[vehicle]:-obd2}"

[[can]]
channel = "${first[channel]:-$channel}"
bitrate = ${first[bitrate]:-500000}
# fd = true
# poll_obd = true  # transmits OBD-II requests; without this, the link is listen-only
END
    section gps port /dev/edge-gps
    section imu port /dev/edge-imu
    section camera device csi 'weights_folder = "/var/lib/edge-agent/detectors"'
    cat <<END

[display]

# [raw]
# folder = "/var/lib/edge-agent/raw"

# [parking]
# power_off_after = 300
END
}

configure() {
    local text candidate=$config
    text=$(first_configuration)
    if [ ! -e "$config" ]; then
        candidate=$config.first
        if [ -n "$profile" ]; then
            run "$release/bin/python" "$checkout/tools/installer/copy_profile.py" "$profile" "$settings/vehicle" ||
                fail "that profile cannot be used, so nothing was installed"
        fi
        write "$candidate" 640 "$text"
    elif [ ${#first[@]} -gt 0 ] && [ "$text" != "$(cat "$config" 2>/dev/null)" ]; then
        echo "Keeping $config as it is. The options for the first configuration were not applied."
    fi
    if $dry_run; then
        needs=none
        [ -z "${first[camera]:-}" ] || needs=direct
        [ "${first[camera]:-}" != csi ] || needs=gstreamer
        needs+=$'\n(the address of the display)'
    elif ! needs=$("$release/bin/python" "$checkout/tools/installer/check.py" "$candidate"); then
        [ "$candidate" = "$config" ] || rm "$candidate"
        fail "this release cannot run with that configuration, so it was not installed"
    fi
    [ "$candidate" = "$config" ] || run mv "$candidate" "$config"
    on_system chgrp edge-agent "$config"
    camera=${needs%%$'\n'*}
    if $kiosk; then
        [ "$needs" != "$camera" ] || fail "the kiosk needs a [display] section in $config"
        write "$settings/kiosk.env" 600 "${needs#*$'\n'}"
    fi
}

set_up_camera() {
    local offline=()
    if [ "$camera" = gstreamer ]; then
        install_packages gstreamer1.0-tools gstreamer1.0-plugins-base
        [ -e "$root/etc/nv_tegra_release" ] || install_packages gstreamer1.0-libcamera
    fi
    [ -z "$wheels" ] || offline=(--from "$wheels")
    on_system runuser -u edge-agent -- "$release/bin/edge-agent" models fetch --config "$config" "${offline[@]}" ||
        echo "The agent runs without the camera until: sudo -u edge-agent edge-agent models fetch --config $config"
}

set_up_boards() {
    local board overlays=() file
    for board in "${boards[@]}"; do
        file=firmware_configs/boards/$board
        if [ -e "$checkout/$file.txt" ]; then
            overlays+=("$checkout/$file.txt")
        else
            install_packages busybox
            add_unit "$file.service" edge-agent-board.service
        fi
    done
    [ ${#overlays[@]} -gt 0 ] || return 0
    if [[ "${boards[*]}" == *-2ch* ]]; then
        place firmware_configs/udev/71-edge-agent-two-channels.rules /etc/udev/rules.d/71-edge-agent-two-channels.rules
    else
        run rm -f "$root/etc/udev/rules.d/71-edge-agent-two-channels.rules"
    fi
    if [ "$(cat "${overlays[@]}")" != "$(cat "$boot/edge-agent.txt" 2>/dev/null)" ]; then
        write "$boot/edge-agent.txt" 755 "$(cat "${overlays[@]}")"
        reboot=true
    fi
    if ! grep -qs '^include edge-agent.txt' "$boot/config.txt"; then
        write "$boot/config.txt" 755 "$(cat "$boot/config.txt" 2>/dev/null; printf '\n[all]\ninclude edge-agent.txt')"
        reboot=true
    fi
}

install_agent() {
    add_user edge-agent /var/lib/edge-agent dialout video render plugdev
    run install -d -m 750 "$root/var/lib/edge-agent"
    on_system chown edge-agent: /var/lib/edge-agent
    configure
    [ "$camera" = none ] || set_up_camera
    set_up_boards
    for unit in -can.service -poweroff.service -poweroff.path .service; do add_unit "systemd/edge-agent$unit"; done
    place firmware_configs/udev/70-edge-agent.rules /etc/udev/rules.d/70-edge-agent.rules
    place systemd/hardware-watchdog.conf /etc/systemd/system.conf.d/edge-agent.conf
    place systemd/journal.conf /etc/systemd/journald.conf.d/edge-agent.conf
    if [ -e "$root/etc/nv_tegra_release" ]; then
        place systemd/jetson.conf /etc/systemd/system/edge-agent.service.d/jetson.conf
    fi
    if $kiosk; then
        install_packages chromium kbd libgl1-mesa-dri libpam-systemd sway
        add_user edge-kiosk /run/edge-agent-kiosk audio video render
        add_unit systemd/edge-agent-kiosk.service
    fi
}
