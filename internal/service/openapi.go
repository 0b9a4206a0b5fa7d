package service

import (
	_ "embed"
	"net/http"
)

//go:embed openapi.json
var openAPI []byte

func getOpenAPI(w http.ResponseWriter, r *http.Request, _ query) error {
	sendTagged(w, r, typeJSON, openAPI)
	return nil
}
