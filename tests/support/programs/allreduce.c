#include <shunter_reduce.h>
#include <stdio.h>

int main(void) {
  shunter_group* group = NULL;
  shunter_request* request = NULL;
  float values[2] = {0, 10};
  int status = shunter_group_join(NULL, &group);
  if (status == SHUNTER_OK) {
    values[0] = (float)shunter_group_rank(group) + 1;
    status = shunter_allreduce(group, values, values, 2, SHUNTER_FLOAT32, SHUNTER_SUM, &request);
  }
  if (status == SHUNTER_OK) status = shunter_request_wait(request, -1);
  if (status == SHUNTER_OK) printf("%g %g\n", values[0], values[1]);
  if (status != SHUNTER_OK) fprintf(stderr, "%s\n", shunter_last_error());
  shunter_request_free(request);
  shunter_group_free(group);
  return status;
}
