# Outlives codelite-tui just long enough to end what it started, however it ended.
# Each input line is a verb and a session id. The input closes when codelite-tui dies.

# Programs such as `timeout` leave the process group but stay in the session.
sweep() {
    kill -KILL -- "-$1"
    local stat line fields
    for stat in /proc/[0-9]*/stat; do
        read -r line <"$stat" || continue
        fields=(${line##*) })
        [ "${fields[3]}" = "$1" ] && kill -KILL "${line%% *}"
    done
}

sessions=()
while read -r verb id; do
    case $verb in
        watch) sessions[id]=$id ;;
        sweep) sweep "$id"; unset "sessions[id]" ;;
        forget) unset "sessions[id]" ;;
        # A child could not start its program, and its id may be given to a stranger.
        prune) for id in "${sessions[@]}"; do kill -0 "$id" || kill -0 -- "-$id" || unset "sessions[id]"; done ;;
    esac
done
for id in "${sessions[@]}"; do sweep "$id"; done
