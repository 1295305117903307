# shellcheck shell=bash disable=SC2207
_cordon() {
  local word=${COMP_WORDS[COMP_CWORD]} choices i
  for ((i = 2; i < COMP_CWORD; i++)); do
    [[ ${COMP_WORDS[i]} == -- ]] || continue
    ((i + 1 == COMP_CWORD)) && COMPREPLY=($(compgen -c -- "$word"))
    return 0
  done
  case $COMP_CWORD:${COMP_WORDS[COMP_CWORD - 1]}:$word in
    1:*) choices="run plan explain doctor selftest serve clean setup uninstall --help --version" ;;
    *:--net:*) choices="off on" ;;
    *:--backend:*) choices="auto linux unelevated elevated mxc" ;;
    *:*:-*) choices=$("${COMP_WORDS[0]}" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -o -- '--[a-z][a-z-]*') ;;
  esac
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _cordon cordon
