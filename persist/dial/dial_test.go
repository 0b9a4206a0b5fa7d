package dial

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func TestURLsNameBackends(t *testing.T) {
	for url, want := range map[string]string{
		"state":                             "files state",
		"files:///var/state":                "files /var/state",
		"sqlite:///C:/x.db":                 "sqlite C:/x.db",
		`files:///d:\state`:                 `files d:\state`,
		"sqlite://C:/x.db":                  "sqlite C:/x.db",
		`sqlite:C:\x.db`:                    `sqlite C:\x.db`,
		"sqlite:a?b.db":                     "sqlite a?b.db",
		"mysql:u:p@unix(/run/sock)/db":      "mysql u:p@unix(/run/sock)/db",
		"mysql://u:p%40%2F@h:1/db?tls=true": "mysql mysql://u:p%40%2F@h:1/db?tls=true",
		"mongodb+srv://u:p@example.test/db": "mongodb mongodb+srv://u:p@example.test/db",
		"":                                  " ",
		"sqlite:":                           " ",
	} {
		if scheme, target := split(url); scheme+" "+target != want {
			t.Errorf("%q: got %q and %q, want %q", url, scheme, target, want)
		}
	}
}

func TestAnSQLitePathIsNotAURI(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "a #1 100%25 é.db")
	b, err := Open(t.Context(), "sqlite:"+path)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	if _, err := os.Stat(path); err != nil {
		t.Error(err)
	}
}

func TestErrorsNeverShowThePassword(t *testing.T) {
	dead := testenv.NewProxy(t, "")
	dead.Cut()
	for _, url := range []string{
		"u:hunter2@tcp(HOST)/db",
		"postgres://u:hunter2@HOST/db",
		"mysql://u:hunter2@HOST/db",
		"mysql://u:hunter2@HOST",
		"mysql://u:hunter2%zz@HOST/db",
		"mysql://u:1/hunter2@HOST/db",
		"mysql://u:hunter2@HOST/db?strict=1",
		"mysql:u:hunter2/db",
		"mysql:u:hunter2@HOST/db",
		"mongodb://u:hunter2@HOST/db?serverSelectionTimeoutMS=50",
		"mongodb://u:hunter2%zz@HOST/db",
		"mongodb://u:1/hunter2@HOST/db",
		"mongodb://u:hunter2/db",
		"mongodb://u:hunter2@HOST",
	} {
		_, err := Open(t.Context(), strings.Replace(url, "HOST", dead.Addr, 1))
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestMySQLNeedsNoMoreThanReadingAndWritingOnceItHasItsTable(t *testing.T) {
	server := testenv.SharedMySQL(t)
	root := server.NewDatabase(t)
	_, database, _ := strings.Cut(root, "/")
	testenv.MustExec(t, root, "CREATE USER game IDENTIFIED BY 'p@/ss'; GRANT SELECT, INSERT, UPDATE, DELETE ON "+database+".* TO game")
	for _, url := range []string{"mysql:" + root, "mysql://game:p%40%2Fss@" + server.Addr + "/" + database} {
		b, err := Open(t.Context(), url)
		if err != nil {
			t.Fatal(err)
		}
		b.Close()
	}
}

func TestAPasswordGivenAsAParameterIsNotShown(t *testing.T) {
	_, err := Open(t.Context(), "mysql://root@"+testenv.SharedMySQL(t).Addr+"/mysql?password=hunter2")
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

var loneMongo = testenv.SharedMongo(func(*testenv.Mongo) error { return nil })

func TestMongoDBWithoutAReplicaSetSaysSo(t *testing.T) {
	_, err := Open(t.Context(), loneMongo(t).NewDatabase())
	if err == nil || !strings.Contains(err.Error(), "need a replica set") {
		t.Errorf("got %v", err)
	}
}
