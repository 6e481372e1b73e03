# shellcheck shell=sh
# Starts PostgreSQL with one database, owned by a role that is no superuser.
set -eu
sql() { postgres --single -D "$1" -c exit_on_error=on -c log_min_error_statement=panic postgres >/dev/null; }

# Made aside and then moved, so that a first start which is cut short leaves nothing half done.
if [ ! -d "$PGDATA" ]; then
  rm -rf "$PGDATA.new"
  initdb --pgdata="$PGDATA.new" --username=postgres --encoding=UTF8 --locale=C --data-checksums --auth-local=trust --auth-host=reject
  printf '%s\n' 'local all all trust' 'host ocrfleet ocrfleet all scram-sha-256' >"$PGDATA.new/pg_hba.conf"
  printf '%s\n' 'CREATE ROLE ocrfleet LOGIN' 'CREATE DATABASE ocrfleet OWNER ocrfleet' | sql "$PGDATA.new"
  mv "$PGDATA.new" "$PGDATA"
fi
# The kubelet may have opened it to the group, which PostgreSQL refuses.
chmod 0700 "$PGDATA"
# Set at every start, so that a changed or recreated Secret still opens the data.
printf "ALTER ROLE ocrfleet PASSWORD '%s'\n" "$(printf %s "$PASSWORD" | sed "s/'/''/g")" | sql "$PGDATA"

# A failed statement can hold a document's text, so it is not logged.
exec postgres -c listen_addresses='*' -c unix_socket_directories=/tmp -c max_connections="$MAX_CONNECTIONS" \
  -c log_min_error_statement=panic -c log_error_verbosity=terse
