package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
	"github.com/tempcache/tempcache/internal/testenv"
)

var ctx = context.Background()

// roomy is a budget that holds any of the worlds.
const roomy = 4 << 30

// A lab makes worlds and starts servers when they are first needed, and keeps the results.
type lab struct {
	report
	shrink       int
	dir, kept    string
	darkstarDump string
	closers      []func()

	mysql     *testenv.MySQL
	databases map[bench.World]string
	redis     *redis.Client
	command   string
}

func newLab(shrink int, kept string) *lab {
	dir := must(os.MkdirTemp("", "peers"))
	return &lab{shrink: shrink, dir: dir, kept: cmp.Or(kept, dir), databases: map[bench.World]string{}}
}

func (l *lab) close() {
	for _, closer := range slices.Backward(l.closers) {
		closer()
	}
	check(os.RemoveAll(l.dir))
}

func (l *lab) newDir() string { return must(os.MkdirTemp(l.dir, "")) }

// scaled shrinks a large count.
func (l *lab) scaled(n int) int { return max(n/l.shrink, 10) }

func (l *lab) million() bench.World    { return bench.World{Objects: l.scaled(1_000_000), Seed: 1} }
func (l *lab) tenMillion() bench.World { return bench.World{Objects: l.scaled(10_000_000), Seed: 1} }

func (l *lab) scattered() bench.World {
	return bench.World{Objects: l.scaled(1_000_000), Seed: 2, Scatter: true}
}

// made returns the folder with this name, which fill fills unless it has done so before.
func (l *lab) made(name string, fill func(dir string)) string {
	dir := must(filepath.Abs(filepath.Join(l.kept, name)))
	if _, err := os.Stat(dir); err != nil {
		log.Print("  making ", name)
		check(os.MkdirAll(l.kept, 0o700))
		unfinished := must(os.MkdirTemp(l.kept, ""))
		fill(unfinished)
		check(os.Rename(unfinished, dir))
	}
	return dir
}

// warmed returns the world whose sources write makes, with its cache built.
func (l *lab) warmed(name string, write func(dir string)) tempcache.Config {
	cfg := tempcache.Config{Dir: l.made(name, write), Budget: roomy}
	must(tempcache.Warm(ctx, cfg, tempcache.WarmOptions{}))
	return cfg
}

func nameOf(w bench.World) string {
	return fmt.Sprintf("%d-maps-%d-npcs-%d-objects-seed-%d", w.Maps, w.NPCs, w.Objects, w.Seed)
}

func (l *lab) inCSV(w bench.World) tempcache.Config {
	return l.warmed(nameOf(w), func(dir string) { check(w.Write(ctx, dir, "", nil)) })
}

func (l *lab) mariaDB() *testenv.MySQL {
	if l.mysql == nil {
		l.mysql = must(testenv.StartMySQL("--innodb-buffer-pool-size=3G", "--innodb-log-file-size=512M", "--innodb-flush-log-at-trx-commit=0"))
		l.closers = append(l.closers, l.mysql.Close)
	}
	return l.mysql
}

// inMariaDB returns the DSN of a database with a world's tables.
func (l *lab) inMariaDB(w bench.World) string {
	if l.databases[w] == "" {
		name := fmt.Sprint("world", len(l.databases))
		check(testenv.Exec(l.mariaDB().DSN(""), "CREATE DATABASE "+name))
		l.databases[w] = l.mysql.DSN(name)
		check(w.Write(ctx, l.newDir(), l.databases[w], nil))
		check(testenv.Exec(l.databases[w], "FLUSH TABLES npcs, objects FOR EXPORT; UNLOCK TABLES")) // So that the server is idle.
	}
	return l.databases[w]
}

func offline(cfg tempcache.Config) *tempcache.Cache {
	cfg.Offline = true
	return must(tempcache.Open(ctx, cfg))
}

func (l *lab) redisClient() *redis.Client {
	if l.redis == nil {
		port := strconv.Itoa(must(testenv.FreePort()))
		l.redis = redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + port})
		ready := func() error { return exec.Command("redis-cli", "-p", port, "PING").Run() }
		server := must(testenv.StartProcess(l.newDir(), ready, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""))
		l.closers = append(l.closers, server.Kill)
	}
	return l.redis
}

// tempcache returns a command line, building the program first if need be. It
// has no environment, whose TEMPCACHE_* variables might point at a real world.
func (l *lab) tempcache(args ...string) *exec.Cmd {
	if l.command == "" {
		l.command = filepath.Join(l.dir, "tempcache")
		build := exec.Command("go", "build", "-o", l.command, "./cmd/tempcache")
		build.Dir, build.Stderr = "../..", os.Stderr
		check(build.Run())
	}
	command := exec.Command(l.command, args...)
	command.Env = []string{}
	return command
}

func writeFile(dir, name string, data []byte) {
	check(os.WriteFile(filepath.Join(dir, name), data, 0o600))
}
