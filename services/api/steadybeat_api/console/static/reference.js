import { csrfHeader } from "./api.js";

SwaggerUIBundle({
  url: "/api/v1/openapi.json",
  dom_id: "#swagger",
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
  requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, ...csrfHeader() } }),
});
