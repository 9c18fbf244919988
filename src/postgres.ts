export { postgresStore, type PostgresOptions, type PostgresPool } from "./journal/stores/postgres.js";
