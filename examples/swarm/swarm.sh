#!/bin/sh
# Four workers race for six tasks on the board and a planner approves them, with curl and jq.
# Start `dispatch serve` and export the VERS_INFRA_URL that it prints.
set -eu
board="${VERS_INFRA_URL:?start dispatch serve and export the VERS_INFRA_URL that it prints}/board"

# send METHOD PATH BODY fails on any answer but a success.
send() {
	curl --silent --show-error --fail --output /dev/null --request "$1" --data "$3" "$board$2"
}

work() {
	while :; do
		open=$(curl --silent --show-error --fail "$board/tasks?status=open&tag=swarm")
		id=$(printf %s "$open" | jq -r '.tasks[-1].id // empty')
		[ -n "$id" ] || return 0

		# Of the workers that ask for one task, one gets 200 and the others 409.
		code=$(curl --silent --show-error --output /dev/null --write-out '%{http_code}' --request PATCH \
			--data "{\"status\": \"in_progress\", \"assignee\": \"$1\"}" "$board/tasks/$id")
		case $code in
		200) ;;
		409) continue ;;
		*) echo "$1: the board answered $code" >&2 && return 1 ;;
		esac

		# The real work goes here. Then the task goes to review, where it stays this worker's.
		send POST "/tasks/$id/review" "{\"summary\": \"Checked\", \"reviewedBy\": \"$1\"}"
		echo "$1 finished $id"
	done
}

for shard in 1 2 3 4 5 6; do
	send POST /tasks "{\"title\": \"Check shard $shard\", \"createdBy\": \"planner\", \"tags\": [\"swarm\"]}"
done

workers=
for n in 1 2 3 4; do
	work "worker-$n" &
	workers="$workers $!"
done
for worker in $workers; do wait "$worker"; done

reviews=$(curl --silent --show-error --fail "$board/tasks?status=in_review&tag=swarm")
for id in $(printf %s "$reviews" | jq -r '.tasks[].id'); do
	send POST "/tasks/$id/approve" '{"approvedBy": "planner"}'
done
