    ! What every operation takes. Its inputs have no intent, since an output may be the same array.
    type(shoal_context), intent(in) :: context
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
