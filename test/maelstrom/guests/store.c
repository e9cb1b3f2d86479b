// A register store as a single Maelstrom node. It reads only compact JSON. -DNO_SYNC plants a bug: no fsync.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// An operation takes at least 9 characters, so the writes of one line always fit in a record.
enum { MAX_LINE = 1 << 16, MAX_WRITES = MAX_LINE / 8, HEADER = 8 };
typedef struct { long long key, value; } Pair;

// One transaction's writes. The file holds the header and the first `count` pairs.
static struct { uint32_t checksum, count; Pair writes[MAX_WRITES]; } record;
static Pair *table;
static size_t keys;

static void check(int ok) { if (!ok) abort(); }
static ssize_t record_size(void) { return HEADER + record.count * sizeof(Pair); }

// FNV-1a, which a gap of zeros does not pass.
static uint32_t checksum(void) {
  uint32_t hash = 2166136261u;
  for (ssize_t i = sizeof record.checksum; i < record_size(); i++) hash = (hash ^ ((uint8_t *)&record)[i]) * 16777619u;
  return hash;
}

static Pair *find(long long key) {
  for (size_t i = keys; i-- > 0;) if (table[i].key == key) return &table[i];
  return NULL;
}

static void put(Pair pair) {
  Pair *slot = find(pair.key);
  if (!slot) {
    check((table = realloc(table, ++keys * sizeof(Pair))) != NULL);
    slot = &table[keys - 1];
  }
  *slot = pair;
}

static int recover(void) {
  int fd = open("store.log", O_RDWR | O_CREAT | O_APPEND, 0644);
  off_t intact = 0;
  while (read(fd, &record, HEADER) == HEADER && record.count <= MAX_WRITES &&
         read(fd, record.writes, record_size() - HEADER) == record_size() - HEADER && record.checksum == checksum()) {
    for (uint32_t i = 0; i < record.count; i++) put(record.writes[i]);
    intact += record_size();
  }
  // The cut must be durable before anything is appended, or a second crash could bring old records back.
  check(ftruncate(fd, intact) == 0 && fsync(fd) == 0);
  return fd;
}

static const char *after(const char *text, const char *marker) {
  const char *at = strstr(text, marker);
  return at ? at + strlen(marker) : "";
}

static void transact(int fd, const char *ops, char *out) {
  record.count = 0;
  out += sprintf(out, "\"type\":\"txn_ok\",\"txn\":[");
  for (int n = 0; *ops == '['; n++) {
    char f = ops[2], *rest;
    long long key = strtoll(after(ops, ","), &rest, 10);
    if (f == 'w') put(record.writes[record.count++] = (Pair){key, strtoll(rest + 1, NULL, 10)});
    Pair *pair = find(key);
    out += sprintf(out, "%s[\"%c\",%lld,", n ? "," : "", f, key);
    out += pair ? sprintf(out, "%lld]", pair->value) : sprintf(out, "null]");
    ops = after(rest, "]");
    if (*ops == ',') ops++;
  }
  strcpy(out, "]");
  if (record.count == 0) return;
  record.checksum = checksum();
  check(write(fd, &record, record_size()) == record_size());
#ifndef NO_SYNC
  check(fsync(fd) == 0);
#endif
}

int main(void) {
  static char line[MAX_LINE], body[4 * MAX_LINE];
  int fd = recover();
  while (fgets(line, sizeof line, stdin)) {
    const char *ops = after(line, "\"txn\":[");
    if (strstr(line, "\"type\":\"init\"")) strcpy(body, "\"type\":\"init_ok\"");
    else if (*ops && !strstr(ops, "\"append\"")) transact(fd, ops, body);
    else strcpy(body, "\"type\":\"error\",\"code\":10,\"text\":\"only r and w are supported\"");
    const char *self = after(line, "\"dest\":\""), *client = after(line, "\"src\":\"");
    printf("{\"src\":\"%.*s\",\"dest\":\"%.*s\",\"body\":{%s,\"in_reply_to\":%lld}}\n", (int)strcspn(self, "\""), self,
           (int)strcspn(client, "\""), client, body, atoll(after(line, "\"msg_id\":")));
    fflush(stdout);
  }
}
