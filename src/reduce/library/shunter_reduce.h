/* All-reduce through shunter's reducers, in C. Link with -lshunter-reduce.
 *
 * A function that returns int returns a shunter_status. After a failure, shunter_last_error() says
 * what happened and who is at fault. Any function may be called from any thread.
 */
#ifndef SHUNTER_REDUCE_H
#define SHUNTER_REDUCE_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum shunter_status {
  SHUNTER_OK = 0,
  /* The operation is still under way. */
  SHUNTER_PENDING = 1,
  /* A wrong argument or variable. Nothing was started, and the group is unharmed. */
  SHUNTER_INVALID = 2,
  /* The group is lost, on every rank. The outputs of failed operations are undefined. */
  SHUNTER_FAILED = 3
};

enum shunter_type {
  SHUNTER_FLOAT32 = 0,
  SHUNTER_FLOAT64 = 1,
  SHUNTER_FLOAT16 = 2,
  SHUNTER_BFLOAT16 = 3,
  SHUNTER_INT32 = 4,
  SHUNTER_INT64 = 5,
  SHUNTER_INT8 = 6,
  SHUNTER_UINT8 = 7
};

enum shunter_op {
  SHUNTER_SUM = 0,
  SHUNTER_AVERAGE = 1,
  SHUNTER_PRODUCT = 2,
  SHUNTER_MIN = 3,
  SHUNTER_MAX = 4
};

typedef struct shunter_meeting shunter_meeting;
typedef struct shunter_group shunter_group;
typedef struct shunter_request shunter_request;

/* Start from SHUNTER_OPTIONS_INIT, which takes everything from the variable named. */
typedef struct shunter_options {
  uint32_t struct_size;
  int32_t rank;        /* RANK */
  int32_t size;        /* WORLD_SIZE */
  const char* address; /* MASTER_ADDR:MASTER_PORT, where rank 0 listens while the group forms */
  shunter_meeting* meeting; /* For rank 0, in place of `address` */
  const char* reducers;     /* SHUNTER_REDUCERS */
  const char* secret;       /* SHUNTER_REDUCE_SECRET */
  const char* wire;         /* SHUNTER_REDUCE_WIRE */
  double timeout_seconds;   /* SHUNTER_REDUCE_TIMEOUT */
} shunter_options;

#define SHUNTER_OPTIONS_INIT {sizeof(shunter_options), -1, -1, 0, 0, 0, 0, 0, 0}

/* Of this thread's latest failure. */
const char* shunter_last_error(void);

/* For a program with its own way to pass a string around: rank 0 listens on a free port, and gives
 * the address, which is shorter than 100 bytes, to the others. A meeting serves one group. */
int shunter_meeting_open(shunter_meeting** meeting);
const char* shunter_meeting_address(const shunter_meeting* meeting);
void shunter_meeting_free(shunter_meeting* meeting);

/* Waits for every rank, and measures the network. Null options mean SHUNTER_OPTIONS_INIT. */
int shunter_group_join(const shunter_options* options, shunter_group** group);
int32_t shunter_group_rank(const shunter_group* group);
int32_t shunter_group_size(const shunter_group* group);
/* The bandwidths and shares as they are now, for people to read. The text lasts until this thread
 * calls it again. */
const char* shunter_group_describe(const shunter_group* group);
/* Leaves the group, and fails the operations under way. */
void shunter_group_close(shunter_group* group);
/* Closes it too. Its requests stay valid. */
void shunter_group_free(shunter_group* group);

/* These three start an operation and return at once. Every rank starts the same ones in the same
 * order. Both buffers are in use until the request ends. */

/* `output` may be `input`. A count of 0 is a barrier. */
int shunter_allreduce(shunter_group* group, const void* input, void* output, uint64_t count,
                      int type, int op, shunter_request** request);
/* The input has a block of `count` elements for each rank, and the output gets the result of this
 * rank's block. The output may be that block of the input. */
int shunter_reduce_scatter(shunter_group* group, const void* input, void* output, uint64_t count,
                           int type, int op, shunter_request** request);
/* The output gets the `count` elements of each rank in turn. The input may be this rank's block of
 * the output. */
int shunter_allgather(shunter_group* group, const void* input, void* output, uint64_t count,
                      int type, shunter_request** request);
/* Waits at most `seconds`: not at all if 0, and to the end if negative. */
int shunter_request_wait(const shunter_request* request, double seconds);
/* Does not cancel it. */
void shunter_request_free(shunter_request* request);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
