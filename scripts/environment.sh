# Sourced by the other scripts. `prepare FOLDER EXTRAS [PIP ARGUMENTS]` makes or refreshes a virtual
# environment with this checkout installed, and sets $python to its interpreter.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

has_ros() {
  [[ -n ${AMENT_PREFIX_PATH:-} && -n ${ROS_DISTRO:-} ]] && "${PYTHON:-python3}" -c 'import rclpy' 2>/dev/null
}

prepare() {
  local folder=$1 extras=$2 options=() stamp
  shift 2
  if has_ros; then
    options=(--system-site-packages)
  elif [[ -n ${_ROS_WHEELS_BOOTSTRAP_COMPLETE:-} ]]; then
    # These point at the ROS libraries of whichever environment started this script.
    unset _ROS_WHEELS_BOOTSTRAP_COMPLETE LD_LIBRARY_PATH
  fi
  python=$folder/bin/python
  stamp="$root $extras $* $(cksum <"$root/setup.py")"
  grep -qxF "$stamp" "$folder/.prepared" 2>/dev/null && return

  echo "Installing into $folder; this takes a minute or two, once." >&2
  "${PYTHON:-python3}" -m venv "${options[@]}" "$folder"
  if ! "$python" -m pip install -e "${root}[$extras]" "$@" >"$folder/install.log" 2>&1; then
    tail -n 20 "$folder/install.log" >&2
    echo "The installation failed. Without ROS, it needs Linux on x86-64 and Python 3.10 to 3.13." >&2
    return 1
  fi
  echo "$stamp" >>"$folder/.prepared"
}

# `prepare_default [EXTRAS]` uses a sourced ROS if there is one, and else the Jazzy wheels.
prepare_default() {
  if has_ros; then
    # Holding NumPy at ROS's own version keeps its compiled packages working.
    prepare "$root/.venv-$ROS_DISTRO" "offline${1:+,$1}" \
      "numpy==$("${PYTHON:-python3}" -c 'import numpy; print(numpy.__version__)')"
  else
    prepare "$root/.venv" "standalone${1:+,$1}"
  fi
}
