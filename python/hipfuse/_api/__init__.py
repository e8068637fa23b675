"""The functions of the `hipfuse` namespace. They have the array API's signatures and each library's types."""
