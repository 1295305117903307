#compdef cordon
if (( CURRENT == 2 )); then
  compadd -- run plan explain doctor selftest serve clean setup uninstall --help --version
elif (( ${words[(i)--]} < CURRENT )); then
  local skipped=${words[(i)--]}
  shift $skipped words
  (( CURRENT -= skipped ))
  _normal
elif [[ $words[CURRENT-1] == --net ]]; then
  compadd off on
elif [[ $words[CURRENT-1] == --backend ]]; then
  compadd auto linux unelevated elevated mxc
elif [[ $PREFIX == -* ]]; then
  compadd -- $($words[1] $words[2] --help 2>/dev/null | grep -o -- '--[a-z][a-z-]*')
else
  _files
fi
