/* Python's hot path: a descriptor's allocation and free with the caller's site, in one call into C.
 * Everything else, errors included, is in Python. */
#include <Python.h>
#include <signal.h>
#include <structmember.h>

#include "interface/embed.h"

#define TRAP_SIGNAL (SIGRTMAX - 3)

typedef struct {
  PyObject_HEAD uintptr_t address;
  Py_ssize_t nbytes;
  int space, site, free_site;
  char freed, keeps_data, is_exported;
} Handle;

static PyTypeObject *descriptor_type;
static PyObject *spaces, *library_directories, *on_failure, *kept_data, *known_code;

/* A code object's address is the key of its sites, so it must never be reused. */
static int intern_site(PyFrameObject *frame, PyCodeObject *code, int instruction) {
  int is_library_code = 0;
  for (Py_ssize_t i = 0; !is_library_code && i < PyTuple_GET_SIZE(library_directories); i++)
    is_library_code = (int)PyUnicode_Tailmatch(
        code->co_filename, PyTuple_GET_ITEM(library_directories, i), 0, PY_SSIZE_T_MAX, -1);
  PyObject *path = is_library_code ? NULL : PyUnicode_EncodeFSDefault(code->co_filename);
  int site = SITE_UNKNOWN;
  if (path && !PyList_Append(known_code, (PyObject *)code))
    site =
        cufrt_intern_site(code, instruction, PyBytes_AS_STRING(path), PyFrame_GetLineNumber(frame));
  Py_XDECREF(path);
  PyErr_Clear();
  return site;
}

/* Returns the site of the innermost Python frame outside cufrt and ctypes. */
static int get_caller_site(void) {
  PyFrameObject *frame = PyEval_GetFrame();
  Py_XINCREF(frame);
  int site = SITE_UNKNOWN;
  while (frame) {
    PyCodeObject *code = PyFrame_GetCode(frame);
    int instruction = PyFrame_GetLasti(frame);
    if (!(site = cufrt_intern_site(code, instruction, NULL, 0)))
      site = intern_site(frame, code, instruction);
    Py_DECREF(code);
    PyFrameObject *back = site ? NULL : PyFrame_GetBack(frame);
    Py_DECREF(frame);
    frame = back;
  }
  return site;
}

static int get_caller_site_without_gil(void) {
  if (!Py_IsInitialized() || !PyGILState_GetThisThreadState())
    return SITE_UNKNOWN;
  PyGILState_STATE state = PyGILState_Ensure();
  int site = get_caller_site();
  PyGILState_Release(state);
  return site;
}

/* Async-signal-safe. Python's handler of TRAP_SIGNAL then records the error with its source
 * line. */
static void notify_of_trap(void) { PyErr_SetInterruptEx(TRAP_SIGNAL); }

static PyObject *raise_failure(const char *reason, PyObject *subject) {
  return PyObject_CallFunction(on_failure, "sO", reason, subject);
}

static PyObject *raise_core_failure(int status) {
  return PyObject_CallFunction(on_failure, "si", "core", status);
}

static PyObject *allocate_handle(PyObject *size, PyObject *space_name) {
  Py_ssize_t nbytes = PyNumber_AsSsize_t(size, NULL);
  if (nbytes < 0)
    return PyErr_Occurred() ? NULL : raise_failure("size", size);
  PyObject *number = space_name ? PyDict_GetItemWithError(spaces, space_name) : NULL;
  if (space_name && !number) {
    PyErr_Clear(); /* an unhashable `space_name` gets the same message as an unknown one */
    return raise_failure("space", space_name);
  }
  int space = number ? (int)PyLong_AsLong(number) : CUFRT_MANAGED, site = get_caller_site();
  Handle *handle = (Handle *)descriptor_type->tp_alloc(descriptor_type, 0);
  if (!handle)
    return NULL;
  if (!(handle->address = (uintptr_t)cufrt_alloc_at((size_t)nbytes, (cufrt_space)space, site))) {
    Py_DECREF(handle);
    return raise_core_failure(1);
  }
  handle->nbytes = nbytes;
  handle->space = space;
  handle->site = site;
  return (PyObject *)handle;
}

static PyObject *alloc_descriptor(PyObject *module, PyObject *const *args, Py_ssize_t count,
                                  PyObject *names) {
  PyObject *size = count > 0 ? args[0] : NULL, *space = count > 1 ? args[1] : NULL;
  int is_valid = count <= 2;
  for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); i++) {
    PyObject *name = PyTuple_GET_ITEM(names, i);
    PyObject **slot = !PyUnicode_CompareWithASCIIString(name, "space")    ? &space
                      : !PyUnicode_CompareWithASCIIString(name, "nbytes") ? &size
                                                                          : NULL;
    if ((is_valid &= slot && !*slot))
      *slot = args[count + i];
  }
  if (!is_valid || !size)
    return PyErr_Format(PyExc_TypeError, "expected alloc_descriptor(nbytes, space='managed')");
  return allocate_handle(size, space);
}

/* store(image, space, owner): a descriptor that holds `image`, and keeps `owner` until it is freed.
 */
static PyObject *store_descriptor(PyObject *module, PyObject *const *args, Py_ssize_t count) {
  char *image;
  Py_ssize_t bytes;
  if (count != 3 || PyBytes_AsStringAndSize(args[0], &image, &bytes))
    return PyErr_Occurred() ? NULL
                            : PyErr_Format(PyExc_TypeError, "expected store(image, space, owner)");
  PyObject *size = PyLong_FromSsize_t(bytes);
  Handle *handle = size ? (Handle *)allocate_handle(size, args[1]) : NULL;
  Py_XDECREF(size);
  if (!handle)
    return NULL;
  PyObject *key = PyLong_FromSize_t(handle->address);
  int error = !key || PyDict_SetItem(kept_data, key, args[2]);
  Py_XDECREF(key);
  handle->keeps_data = !error;
  if (handle->space != CUFRT_DEVICE)
    memcpy((void *)handle->address, image, (size_t)bytes);
  else if (!error && (error = cufrt_copy((void *)handle->address, image, (size_t)bytes)))
    raise_core_failure(error);
  if (error)
    Py_CLEAR(handle);
  return (PyObject *)handle;
}

static PyObject *handle_free(PyObject *self, PyObject *unused) {
  Handle *handle = (Handle *)self;
  /* The address may have a new owner by now, so the handle decides, not the pool. */
  if (handle->freed)
    return raise_failure("double free", self);
  /* A kernel that was given its memory directly may be queued on any stream. */
  if (handle->is_exported)
    cufrt_synchronize();
  int site = get_caller_site();
  handle->freed = 1;
  handle->free_site = site;
  int error = cufrt_free_at((void *)handle->address, site);
  if (error)
    return raise_core_failure(error);
  if (handle->keeps_data) {
    PyObject *key = PyLong_FromSize_t(handle->address);
    if (!key || PyDict_DelItem(kept_data, key))
      PyErr_Clear();
    Py_XDECREF(key);
  }
  Py_RETURN_NONE;
}

static PyObject *get_data_address(PyObject *module, PyObject *array) {
  Py_buffer view;
  if (PyObject_GetBuffer(array, &view, PyBUF_STRIDES))
    return NULL;
  void *address = view.buf;
  PyBuffer_Release(&view);
  return PyLong_FromVoidPtr(address);
}

static PyObject *configure_module(PyObject *module, PyObject *args) {
  if (!PyArg_ParseTuple(args, "O!O!O!OO!", &PyType_Type, &descriptor_type, &PyDict_Type, &spaces,
                        &PyTuple_Type, &library_directories, &on_failure, &PyDict_Type, &kept_data))
    return NULL;
  Py_INCREF(args); /* owns a reference to each argument */
  known_code = PyList_New(0);
  cufrt_embed(get_caller_site_without_gil, notify_of_trap);
  Py_RETURN_NONE;
}

static PyMemberDef members[] = {
    {"address", T_ULONG, offsetof(Handle, address), READONLY, "Where the descriptor is stored."},
    {"nbytes", T_PYSSIZET, offsetof(Handle, nbytes), READONLY, "The size of its storage."},
    {"freed", T_BOOL, offsetof(Handle, freed), READONLY, NULL},
    {"_space", T_INT, offsetof(Handle, space), READONLY, NULL},
    {"_site", T_INT, offsetof(Handle, site), READONLY, NULL},
    {"_free_site", T_INT, offsetof(Handle, free_site), READONLY, NULL},
    {"_keeps_data", T_BOOL, offsetof(Handle, keeps_data), READONLY, NULL},
    {"_is_exported", T_BOOL, offsetof(Handle, is_exported), 0, NULL},
    {0}};

static PyMethodDef methods[] = {
    {"free", handle_free, METH_NOARGS, "Returns the storage to the pool. A second free raises."},
    {0}};

static PyTypeObject handle_type = {PyVarObject_HEAD_INIT(NULL, 0).tp_name = "cufrt._handle.Handle",
                                   .tp_basicsize = sizeof(Handle),
                                   .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                                   .tp_members = members, .tp_methods = methods};

static PyMethodDef functions[] = {
    {"alloc_descriptor", (PyCFunction)(void (*)(void))alloc_descriptor,
     METH_FASTCALL | METH_KEYWORDS,
     "alloc_descriptor(nbytes, space='managed')\n--\n\n"
     "Tracked, uninitialized storage for a descriptor, in managed, device, pinned or host memory."},
    {"store", (PyCFunction)(void (*)(void))store_descriptor, METH_FASTCALL, NULL},
    {"data_address", get_data_address, METH_O, NULL},
    {"configure", configure_module, METH_VARARGS, NULL},
    {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "cufrt._handle", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__handle(void) {
  PyObject *module = PyModule_Create(&definition);
  if (module &&
      (PyModule_AddType(module, &handle_type) || PyModule_AddIntMacro(module, TRAP_SIGNAL)))
    Py_CLEAR(module);
  return module;
}
