/* What the ELF fuzzer starts from: a library with an import, exports and a relocated pointer. */
int MPI_Send(void);
char version_string[] = "4.1.4";
const char* folder = "/sample/lib";
int PMPI_Init(void) { return MPI_Send(); }
