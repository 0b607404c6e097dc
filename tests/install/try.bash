# shellcheck shell=bash
# What a new user does, with the two installations in /try.
client=/try/client/bin/temper
((EUID != 0))
[[ $(temper --version) == "$($client --version)" ]]
temper demo --json </dev/null >board.json
grep -q '"finalists"' board.json

$client init search
cd search || exit
temper run recipe.yaml --set steps=5 --ranks 2
$client check /try/whole/share/temper/examples/own-trainer/recipe.yaml
if $client run recipe.yaml 2>refusal; then exit 1; fi
grep -q 'client-only' refusal

temper up --port 0 --http-port 0 </dev/null &
for _ in {1..100}; do
  if $client workers &>/dev/null; then break; fi
  sleep 0.2
done
temper campaign create campaign.yaml
$client submit recipe.yaml --set steps=5 --wait
kill $!

eval "$($client completion bash)"
COMP_WORDS=(temper campaign close --wa) COMP_CWORD=3
_temper
[[ ${COMPREPLY[*]} == --wait ]]
echo "Both installations work."
