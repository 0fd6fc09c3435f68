/* A stand-in for libibverbs.so.1 with one device, whose second port is as STAND_IN_PORT says:
 * "STATE LINK_LAYER". The first is down. */
#include <stdio.h>
#include <stdlib.h>

enum { kDown = 1, kLinkLayerOffset = 46 };

static char name[] = "mlx5_0";
static void* devices[] = {name, NULL};

int ibv_fork_init(void) { return 0; }

void** ibv_get_device_list(int* count) {
  *count = 1;
  return devices;
}

void ibv_free_device_list(void** list) {}

const char* ibv_get_device_name(void* device) { return device; }

void* ibv_open_device(void* device) { return getenv("STAND_IN_PORT") ? device : NULL; }

int ibv_close_device(void* context) { return 0; }

int ibv_query_port(void* context, unsigned char port, int* attributes) {
  if (port > 2) return 22;
  sscanf(getenv("STAND_IN_PORT"), "%d %hhu", attributes,
         (unsigned char*)attributes + kLinkLayerOffset);
  if (port == 1) *attributes = kDown;
  return 0;
}
